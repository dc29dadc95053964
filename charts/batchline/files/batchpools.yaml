# Generated from operator/batchline_operator/api by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: batchpools.batchline.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false
    argocd.argoproj.io/compare-options: IgnoreExtraneous
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: batchline.dev
  scope: Namespaced
  names:
    kind: BatchPool
    plural: batchpools
    singular: batchpool
    shortNames:
    - bp
    categories:
    - batchline
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Runners
      type: integer
      jsonPath: .status.runners
    - name: Busy
      type: integer
      jsonPath: .status.busy
    - name: Idle
      type: integer
      jsonPath: .status.idle
    - name: Waiting
      type: integer
      jsonPath: .status.waiting
    - name: Reason
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.message
      priority: 1
    schema:
      openAPIV3Schema:
        description: Runners that are up and waiting for jobs.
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
            description: The runners' pods, what they import in advance, and how many there are.
            properties:
              image:
                description: 'Any image with Python 3.10 or later. Default: the chart''s runner.image.'
                maxLength: 512
                pattern: ^\S+$
                type: string
              python:
                description: 'The image''s Python interpreter. Default: python3, on the image''s PATH.'
                maxLength: 512
                pattern: ^[^\x00]+$
                type: string
              env:
                description: Environment variables, as in a container. A step's add to its job's.
                items:
                  properties:
                    name:
                      description: The variable's name.
                      maxLength: 253
                      pattern: ^[ -<>-~]+$
                      type: string
                    value:
                      description: 'The value, which arrives as typed: $(OTHER) is not expanded.'
                      maxLength: 32768
                      pattern: ^[^\x00]*$
                      type: string
                      x-kubernetes-validations:
                      - message: $(params...) and the like expand only in args, since here a value could become
                          code; pass it in args, or read a BATCHLINE_* variable
                        rule: '!self.contains(''$(params.'') && !self.contains(''$(steps.'') && !self.contains(''$(jobs.'')
                          && !self.contains(''$(job.'') && !self.contains(''$(partition)'')'
                    valueFrom:
                      description: Where the value comes from.
                      properties:
                        secretKeyRef:
                          description: A key of a Secret.
                          properties:
                            name:
                              description: The object's name, in the job's namespace.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                            optional:
                              description: Whether the step may start without it.
                              type: boolean
                            key:
                              description: The key to read.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - name
                          - key
                          type: object
                        configMapKeyRef:
                          description: A key of a ConfigMap.
                          properties:
                            name:
                              description: The object's name, in the job's namespace.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                            optional:
                              description: Whether the step may start without it.
                              type: boolean
                            key:
                              description: The key to read.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - name
                          - key
                          type: object
                        fieldRef:
                          description: A field of the pod.
                          properties:
                            apiVersion:
                              description: 'The schema version in which fieldPath is written. Default: v1.'
                              maxLength: 63
                              type: string
                            fieldPath:
                              description: The pod's field, such as spec.nodeName.
                              maxLength: 512
                              minLength: 1
                              type: string
                          required:
                          - fieldPath
                          type: object
                        resourceFieldRef:
                          description: One of a container's requests or limits.
                          properties:
                            containerName:
                              description: 'The container. Default: runner.'
                              maxLength: 63
                              type: string
                            resource:
                              description: The resource, such as limits.memory.
                              maxLength: 253
                              minLength: 1
                              type: string
                            divisor:
                              description: 'The unit of the value. Default: 1.'
                              maxItems: 0
                              maxProperties: 0
                              minimum: 0
                              pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                              x-kubernetes-preserve-unknown-fields: true
                          required:
                          - resource
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of secretKeyRef, configMapKeyRef, fieldRef and resourceFieldRef
                        rule: '(has(self.secretKeyRef) ? 1 : 0) + (has(self.configMapKeyRef) ? 1 : 0) + (has(self.fieldRef)
                          ? 1 : 0) + (has(self.resourceFieldRef) ? 1 : 0) == 1'
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: 'value cannot go with valueFrom: a variable has one value'
                    rule: '!has(self.value) || !(has(self.valueFrom))'
                maxItems: 100
                type: array
              envFrom:
                description: Secrets and ConfigMaps to turn into variables. A step's add to its job's.
                items:
                  properties:
                    prefix:
                      description: Put before each key to make the variable's name.
                      maxLength: 253
                      pattern: ^[ -<>-~]*$
                      type: string
                    secretRef:
                      description: A Secret whose keys all become variables.
                      properties:
                        name:
                          description: The object's name, in the job's namespace.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        optional:
                          description: Whether the step may start without it.
                          type: boolean
                      required:
                      - name
                      type: object
                    configMapRef:
                      description: A ConfigMap whose keys all become variables.
                      properties:
                        name:
                          description: The object's name, in the job's namespace.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        optional:
                          description: Whether the step may start without it.
                          type: boolean
                      required:
                      - name
                      type: object
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of secretRef and configMapRef
                    rule: '(has(self.secretRef) ? 1 : 0) + (has(self.configMapRef) ? 1 : 0) == 1'
                maxItems: 50
                type: array
              resources:
                description: Requests and limits, as in a container.
                properties:
                  requests:
                    additionalProperties:
                      maxItems: 0
                      maxProperties: 0
                      minimum: 0
                      pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                      x-kubernetes-preserve-unknown-fields: true
                    description: What the scheduler reserves, such as cpu and memory.
                    maxProperties: 32
                    type: object
                  limits:
                    additionalProperties:
                      maxItems: 0
                      maxProperties: 0
                      minimum: 0
                      pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                      x-kubernetes-preserve-unknown-fields: true
                    description: The most that the step may use, with the runner's own few megabytes.
                    maxProperties: 32
                    type: object
                type: object
              nodeSelector:
                additionalProperties:
                  type: string
                description: Labels that the node must have. It wins over the chart's placement.
                maxProperties: 50
                type: object
              serviceAccountName:
                description: The pod's service account. Without it, the pod gets no API token.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              podTemplate:
                description: 'Merged over the generated pod: the job''s first, then the step''s.'
                properties:
                  metadata:
                    description: The pod's labels and annotations.
                    properties:
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels for the pod.
                        type: object
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations for the pod.
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  spec:
                    description: Any part of a pod's spec. The step's container is named runner.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              preload:
                description: Modules of the image that each runner imports once, before it takes any work.
                items:
                  maxLength: 253
                  pattern: ^[\pL_][\pL\pM\pN_-]*(\.[\pL\pN_][\pL\pM\pN_-]*)*$
                  type: string
                maxItems: 100
                type: array
              runners:
                description: How many runners the pool has. Each runs one step or partition at a time.
                properties:
                  min:
                    description: 'How many runners the pool keeps while it has no work. Default: 1.'
                    format: int64
                    maximum: 250
                    minimum: 0
                    type: integer
                  max:
                    description: 'How many runners it grows to while jobs wait. Default: 8, or min if that is more.'
                    format: int64
                    maximum: 250
                    minimum: 1
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: min must not be above max
                  rule: '!has(self.min) || !has(self.max) || self.min <= self.max'
              idleSeconds:
                description: 'How long a runner above runners.min may have no work before it leaves. Default: 300.'
                format: int64
                maximum: 1073741824
                minimum: 0
                type: integer
              stopGracePeriodSeconds:
                description: 'The longest that a step may go on once its runner is evicted. Default: 120.'
                format: int64
                maximum: 1073741824
                minimum: 0
                type: integer
            type: object
          status:
            description: The pool's runners, and the jobs that wait for one. The operator writes this, a moment
              late.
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
              runners:
                description: 'How many runners there are: busy, idle and starting.'
                format: int64
                type: integer
              busy:
                description: How many runners have a step or partition.
                format: int64
                type: integer
              idle:
                description: How many runners are ready for one.
                format: int64
                type: integer
              waiting:
                description: How many jobs wait for a runner.
                format: int64
                type: integer
              waitingJobs:
                description: The first 20 of those jobs, in the order in which they get runners.
                items:
                  type: string
                type: array
              message:
                description: What keeps a runner from starting, if anything does.
                type: string
              traceback:
                description: The end of the traceback, if a module in preload cannot be imported.
                type: string
            type: object
            default: {}
