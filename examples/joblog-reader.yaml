# A pod from which to read a namespace's joblogs. Delete it when you are done.
apiVersion: v1
kind: Pod
metadata:
  name: joblog-reader
  labels: {batchline.dev/claim: batchline-joblogs}
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 1
  # On a ReadWriteOnce claim, it must share a node with the runners.
  affinity:
    podAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: kubernetes.io/hostname
          labelSelector:
            matchLabels: {batchline.dev/claim: batchline-joblogs}
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: reader
      image: docker.io/library/python:3.13-slim
      command: [sleep, "3600"]
      workingDir: /volume/joblogs
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: volume, mountPath: /volume, readOnly: true}
  volumes:
    - name: volume
      persistentVolumeClaim: {claimName: batchline-joblogs}
