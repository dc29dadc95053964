# Generated from operator/batchline_operator/api by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: batchqueues.batchline.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false
    argocd.argoproj.io/compare-options: IgnoreExtraneous
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: batchline.dev
  scope: Namespaced
  names:
    kind: BatchQueue
    plural: batchqueues
    singular: batchqueue
    shortNames:
    - bq
    categories:
    - batchline
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Max
      type: integer
      jsonPath: .spec.maxRunning
    - name: Hold
      type: boolean
      jsonPath: .spec.hold
    - name: Running
      type: integer
      jsonPath: .status.running
    - name: Waiting
      type: integer
      jsonPath: .status.waiting
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: A limit on how many jobs run at once.
        type: object
        required:
        - spec
        properties:
          metadata:
            type: object
            properties:
              name:
                type: string
                maxLength: 63
          spec:
            description: How many of the jobs that name this queue may run.
            properties:
              maxRunning:
                description: 'How many jobs run at once. Lowering it stops none. Default: 1.'
                format: int64
                maximum: 1000
                minimum: 0
                type: integer
              hold:
                description: 'Admits no more jobs. Default: false.'
                type: boolean
            type: object
          status:
            description: The queue's jobs. The operator writes this.
            properties:
              observedGeneration:
                default: -1
                description: The last generation of the spec that the operator saw, or -1 before it has seen any.
                format: int64
                type: integer
              conditions:
                description: Conditions for kstatus and kubectl wait. A job or chain is Reconciling while active,
                  and then Ready if Completed, or else Stalled. A schedule or queue is Ready if its spec is valid,
                  and a pool once it has runners.min runners.
                items:
                  properties:
                    type:
                      description: 'The condition''s name: Reconciling, Ready, Stalled, Finished or Late.'
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - 'True'
                      - 'False'
                      type: string
                    reason:
                      description: The cause, in one word.
                      type: string
                    message:
                      description: The cause, in a sentence.
                      type: string
                    lastTransitionTime:
                      description: When the condition last changed between True and False.
                      format: date-time
                      type: string
                    observedGeneration:
                      description: The generation of the spec that the condition describes.
                      format: int64
                      type: integer
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  - observedGeneration
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              running:
                description: How many jobs are admitted.
                format: int64
                type: integer
              waiting:
                description: How many jobs wait to be admitted.
                format: int64
                type: integer
              admitted:
                description: The admitted jobs. A job starts only once it is recorded here.
                items:
                  properties:
                    name:
                      description: The job's name.
                      type: string
                    instance:
                      description: The job's instance.
                      type: string
                    execution:
                      description: The execution that may run.
                      format: int64
                      type: integer
                    turn:
                      description: The job's queueTurn, so that a place that it has given up does not admit it again.
                      format: int64
                      type: integer
                  required:
                  - name
                  - instance
                  - execution
                  type: object
                type: array
            type: object
            default: {}
