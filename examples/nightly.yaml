# Runs a load every night at half past two, Berlin time, in a queue that lets two jobs run at once.
# To start a run now: batchline submit --from nightly --wait
apiVersion: batchline.dev/v1alpha1
kind: BatchQueue
metadata:
  name: warehouse
spec:
  maxRunning: 2
---
apiVersion: batchline.dev/v1alpha1
kind: BatchSchedule
metadata:
  name: nightly
spec:
  schedule: "30 2 * * *"
  timeZone: Europe/Berlin
  job:
    queue: warehouse
    run: nightly
    args: [$(params.scheduledDate)]
    source:
      nightly.py: |
        def main(args):
            print("loading the sales of", args[0])
