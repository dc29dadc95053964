apiVersion: batchline.dev/v1alpha1
kind: BatchSchedule
metadata:
  name: billing
spec:
  schedule: "30 2 * * *"
  timeZone: Europe/Berlin
  job:
    run: billing
    image: docker.io/library/python
    sourceFrom: {configMap: billing-code}
    parameters: {region: test}
    args: [$(params.region), $(params.scheduledDate)]
