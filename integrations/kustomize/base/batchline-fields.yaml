# Tells Kustomize where Batchline's kinds name ConfigMaps and images. Add the paths that you use.
nameReference:
  - kind: ConfigMap
    fieldSpecs:
      - {kind: BatchJob, path: spec/sourceFrom/configMap}
      - {kind: BatchChain, path: spec/jobs/job/sourceFrom/configMap}
      - {kind: BatchSchedule, path: spec/job/sourceFrom/configMap}
      - {kind: BatchSchedule, path: spec/chain/jobs/job/sourceFrom/configMap}
images:
  - {kind: BatchJob, path: spec/image}
  - {kind: BatchChain, path: spec/jobs/job/image}
  - {kind: BatchSchedule, path: spec/job/image}
  - {kind: BatchSchedule, path: spec/chain/jobs/job/image}
  - {kind: BatchPool, path: spec/image}
