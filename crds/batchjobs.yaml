# Generated from operator/batchline_operator/api by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: batchjobs.batchline.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false
    argocd.argoproj.io/compare-options: IgnoreExtraneous
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: batchline.dev
  scope: Namespaced
  names:
    kind: BatchJob
    plural: batchjobs
    singular: batchjob
    shortNames:
    - bj
    categories:
    - batchline
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: End Code
      type: integer
      jsonPath: .status.endCode
    - name: Exit Status
      type: string
      jsonPath: .status.exitStatus
    - name: Reason
      type: string
      jsonPath: .status.reason
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Execution
      type: integer
      jsonPath: .status.execution
      priority: 1
    - name: Message
      type: string
      jsonPath: .status.message
      priority: 1
    - name: Joblog
      type: string
      jsonPath: .status.joblog
      priority: 1
    schema:
      openAPIV3Schema:
        description: A batch application's steps, with an end code and a joblog.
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
            description: What to run, and how.
            properties:
              notify:
                description: Whom to tell of failures and other events.
                items:
                  properties:
                    to:
                      description: A key of the Secret batchline-notify, which holds an Apprise URL.
                      maxLength: 253
                      pattern: ^[A-Za-z0-9_-][A-Za-z0-9._-]*$
                      type: string
                    events:
                      description: 'What to send. Default: Failed, Late, Skipped and Approval.'
                      items:
                        enum:
                        - Failed
                        - Stopped
                        - Completed
                        - Late
                        - Skipped
                        - Approval
                        type: string
                      maxItems: 10
                      minItems: 1
                      type: array
                    details:
                      description: 'Whether the notice may quote the application, such as an exception''s text.
                        Default: false.'
                      type: boolean
                  required:
                  - to
                  type: object
                maxItems: 10
                type: array
              dueBy:
                description: The time of day, such as "06:00", at which a run that has not completed is Late. It
                  goes on.
                pattern: ^([01]?[0-9]|2[0-3]):[0-5][0-9]$
                type: string
              lateAfterSeconds:
                description: How long after its scheduled time or its start a run that has not completed is Late.
                format: int64
                maximum: 2147483647
                minimum: 1
                type: integer
              timeZone:
                description: 'The IANA time zone of dueBy and wait.until. Default: that of its chain or schedule,
                  or else UTC.'
                maxLength: 64
                type: string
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
              successCodes:
                description: 'The end codes that count as success. Default: [0].'
                items:
                  format: int64
                  maximum: 2147483647
                  minimum: -2147483648
                  type: integer
                maxItems: 256
                minItems: 1
                type: array
              retry:
                description: 'Runs a failed step again, from its checkpoint. Default: never.'
                properties:
                  limit:
                    description: How many more attempts a failed step or partition gets in one execution.
                    format: int64
                    maximum: 100
                    minimum: 0
                    type: integer
                  backoffSeconds:
                    description: 'The wait before the first retry. It doubles with each, up to an hour. Default:
                      10.'
                    format: int64
                    maximum: 86400
                    minimum: 0
                    type: integer
                required:
                - limit
                type: object
              timeoutSeconds:
                description: 'How long an attempt may run before it is ended as Failed, Timeout. Default: no limit.'
                format: int64
                maximum: 2147483647
                minimum: 1
                type: integer
              startTimeoutSeconds:
                description: 'How long to wait for an image, Secret or volume before failing as StartFailed. Default:
                  600.'
                format: int64
                maximum: 2147483647
                minimum: 1
                type: integer
              stopGracePeriodSeconds:
                description: 'How long a step that is stopped or evicted may go on before it is killed. Default:
                  120.'
                format: int64
                maximum: 1073741824
                minimum: 0
                type: integer
              workDirMode:
                description: 'Whether a pod copies work_dir and print_dir, or mounts them. Default: Shared on ReadWriteMany.'
                enum:
                - Copied
                - Shared
                type: string
              workFiles:
                description: 'Patterns of the files that a step fetches, if they are Copied. Default: all.'
                items:
                  maxLength: 1024
                  minLength: 1
                  type: string
                maxItems: 100
                type: array
              pool:
                description: 'The BatchPool whose runners run the step, in place of a pod of its own. "" is none.
                  Default: none.'
                maxLength: 63
                pattern: ^$|^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              run:
                description: The Python function to call, as module or module:function. The function defaults to
                  main.
                maxLength: 253
                pattern: ^[\pL_][\pL\pM\pN_-]*(\.[\pL\pN_][\pL\pM\pN_-]*)*(:[\pL_][\pL\pM\pN_-]*(\.[\pL\pN_][\pL\pM\pN_-]*)*)?$
                type: string
              command:
                description: A program and its first arguments, to run instead of a function. No shell is involved.
                items:
                  maxLength: 32768
                  pattern: ^[^\x00]*$
                  type: string
                  x-kubernetes-validations:
                  - message: $(params...) and the like expand only in args, since here a value could become code;
                      pass it in args, or read a BATCHLINE_* variable
                    rule: '!self.contains(''$(params.'') && !self.contains(''$(steps.'') && !self.contains(''$(jobs.'')
                      && !self.contains(''$(job.'') && !self.contains(''$(partition)'')'
                maxItems: 100
                minItems: 1
                type: array
              args:
                description: The arguments, as strings. References such as $(params.NAME) expand; all else arrives
                  as typed.
                items:
                  maxLength: 32768
                  pattern: ^[^\x00]*$
                  type: string
                maxItems: 1000
                type: array
              poll:
                description: Runs the program again and again, for as long as it ends with a certain exit status.
                properties:
                  when:
                    description: The exit status that means "not yet", such as NOT_YET or 1. It has no wildcards.
                    maxLength: 200
                    minLength: 1
                    x-kubernetes-int-or-string: true
                  everySeconds:
                    description: 'The pause between two runs. Default: 60.'
                    format: int64
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  timeoutSeconds:
                    description: 'How long to go on, before the step ends with the exit status TIMEOUT. Default:
                      no limit.'
                    format: int64
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                required:
                - when
                type: object
              source:
                additionalProperties:
                  type: string
                description: Files to put on the import path, by relative path.
                maxProperties: 100
                type: object
                x-kubernetes-validations:
                - message: a key is a relative path of letters, digits, _, - and ., such as pkg/load.py
                  rule: self.all(key, key.matches(r'^[.]?[A-Za-z0-9_-][A-Za-z0-9_.-]*(/[.]?[A-Za-z0-9_-][A-Za-z0-9_.-]*)*$'))
              sourceFrom:
                description: More files to put on the import path. A file in source wins over one of the same name.
                properties:
                  configMap:
                    description: The name of a ConfigMap in the job's namespace. Each of its keys becomes a file.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                required:
                - configMap
                type: object
              restartable:
                description: 'Whether a Stopped or Failed job may be restarted. Default: true.'
                type: boolean
              deadlineSeconds:
                description: 'How long an execution may take, waiting included. Default: no limit.'
                format: int64
                maximum: 2147483647
                minimum: 1
                type: integer
              podRetention:
                description: 'When to keep a finished step''s pod: Always (the default), OnFailure or Never. Joblogs
                  always stay.'
                enum:
                - Always
                - OnFailure
                - Never
                type: string
              reusePods:
                description: 'Whether one pod may run several steps or partitions in turn, each in a new process.
                  Default: true.'
                type: boolean
              application:
                description: 'The joblog''s top folder. Default: the name of the job, or of its chain.'
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              parameters:
                additionalProperties:
                  maxLength: 32768
                  pattern: ^[^\x00]*$
                  type: string
                description: Named strings, for $(params.NAME) in args and for batchline.context().parameters.
                maxProperties: 100
                type: object
                x-kubernetes-validations:
                - message: a name is up to 63 letters, digits, _ and -, and starts with a letter or _
                  rule: self.all(key, key.matches(r'^[A-Za-z_][A-Za-z0-9_-]{0,62}$'))
              steps:
                description: The steps, in order. Without them, run or command is the one step, named main.
                items:
                  properties:
                    name:
                      description: A name that is unique in this resource.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                      x-kubernetes-validations:
                      - message: 'end is not free as a name, since `next: end` ends the flow'
                        rule: self != 'end'
                    after:
                      description: 'The names in the same list that must complete first. [] starts at once. Default:
                        the one above.'
                      items:
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      maxItems: 250
                      type: array
                    split:
                      description: The flows to run at once. The split ends when all of them have.
                      items:
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      maxItems: 250
                      minItems: 1
                      type: array
                    next:
                      description: 'Where to go if no transition matches: a name in the same list, or end. Default:
                        the following one.'
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    transitions:
                      description: Routes by result. The first that matches wins.
                      items:
                        properties:
                          when:
                            description: Matches the whole exit status, with * and ? as wildcards. FAILED catches
                              a failure.
                            maxLength: 200
                            minLength: 1
                            x-kubernetes-int-or-string: true
                          whenEndCode:
                            description: 'Matches the end code: 4, 1-7, >=8, or several with commas.'
                            maxLength: 200
                            minLength: 1
                            pattern: ^ *(([<>!]?=|[<>])? *-?[0-9]{1,18}|-?[0-9]{1,18} *- *-?[0-9]{1,18}) *(, *(([<>!]?=|[<>])?
                              *-?[0-9]{1,18}|-?[0-9]{1,18} *- *-?[0-9]{1,18}) *)*$
                            x-kubernetes-int-or-string: true
                          next:
                            description: 'Where to go: a name in the same list, or end. In a list that uses after,
                              only end or nothing.'
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          finish:
                            description: Ends the whole run in this phase. In a list that uses after, other branches
                              go on first.
                            enum:
                            - Completed
                            - Failed
                            - Stopped
                            type: string
                          exitStatus:
                            description: The run's exit status, with finish.
                            maxLength: 200
                            minLength: 1
                            type: string
                          restartAt:
                            description: 'Where a restart goes on, with finish: Stopped. Default: what would have
                              followed.'
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: set exactly one of when and whenEndCode
                          rule: '(has(self.when) ? 1 : 0) + (has(self.whenEndCode) ? 1 : 0) == 1'
                        - message: 'next cannot go with finish: set exactly one of next and finish'
                          rule: '!has(self.next) || !(has(self.finish))'
                        - fieldPath: .restartAt
                          message: 'goes only with `finish: Stopped`'
                          rule: '!has(self.restartAt) || (has(self.finish) && self.finish == ''Stopped'')'
                        - fieldPath: .exitStatus
                          message: goes only with `finish`
                          rule: '!has(self.exitStatus) || has(self.finish)'
                      maxItems: 50
                      type: array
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
                            allOf:
                            - not:
                                pattern: \$\(params\.|\$\(steps\.|\$\(jobs\.|\$\(job\.|\$\(partition\)
                            description: 'The value, which arrives as typed: $(OTHER) is not expanded.'
                            maxLength: 32768
                            pattern: ^[^\x00]*$
                            type: string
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
                    successCodes:
                      description: 'The end codes that count as success. Default: [0].'
                      items:
                        format: int64
                        maximum: 2147483647
                        minimum: -2147483648
                        type: integer
                      maxItems: 256
                      minItems: 1
                      type: array
                    retry:
                      description: 'Runs a failed step again, from its checkpoint. Default: never.'
                      properties:
                        limit:
                          description: How many more attempts a failed step or partition gets in one execution.
                          format: int64
                          maximum: 100
                          minimum: 0
                          type: integer
                        backoffSeconds:
                          description: 'The wait before the first retry. It doubles with each, up to an hour. Default:
                            10.'
                          format: int64
                          maximum: 86400
                          minimum: 0
                          type: integer
                      required:
                      - limit
                      type: object
                    timeoutSeconds:
                      description: 'How long an attempt may run before it is ended as Failed, Timeout. Default:
                        no limit.'
                      format: int64
                      maximum: 2147483647
                      minimum: 1
                      type: integer
                    startTimeoutSeconds:
                      description: 'How long to wait for an image, Secret or volume before failing as StartFailed.
                        Default: 600.'
                      format: int64
                      maximum: 2147483647
                      minimum: 1
                      type: integer
                    stopGracePeriodSeconds:
                      description: 'How long a step that is stopped or evicted may go on before it is killed. Default:
                        120.'
                      format: int64
                      maximum: 1073741824
                      minimum: 0
                      type: integer
                    workDirMode:
                      description: 'Whether a pod copies work_dir and print_dir, or mounts them. Default: Shared
                        on ReadWriteMany.'
                      enum:
                      - Copied
                      - Shared
                      type: string
                    workFiles:
                      description: 'Patterns of the files that a step fetches, if they are Copied. Default: all.'
                      items:
                        maxLength: 1024
                        minLength: 1
                        type: string
                      maxItems: 100
                      type: array
                    pool:
                      description: 'The BatchPool whose runners run the step, in place of a pod of its own. "" is
                        none. Default: none.'
                      maxLength: 63
                      pattern: ^$|^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    run:
                      description: The Python function to call, as module or module:function. The function defaults
                        to main.
                      maxLength: 253
                      pattern: ^[\pL_][\pL\pM\pN_-]*(\.[\pL\pN_][\pL\pM\pN_-]*)*(:[\pL_][\pL\pM\pN_-]*(\.[\pL\pN_][\pL\pM\pN_-]*)*)?$
                      type: string
                    command:
                      description: A program and its first arguments, to run instead of a function. No shell is
                        involved.
                      items:
                        allOf:
                        - not:
                            pattern: \$\(params\.|\$\(steps\.|\$\(jobs\.|\$\(job\.|\$\(partition\)
                        maxLength: 32768
                        pattern: ^[^\x00]*$
                        type: string
                      maxItems: 100
                      minItems: 1
                      type: array
                    args:
                      description: The arguments, as strings. References such as $(params.NAME) expand; all else
                        arrives as typed.
                      items:
                        maxLength: 32768
                        pattern: ^[^\x00]*$
                        type: string
                      maxItems: 1000
                      type: array
                    poll:
                      description: Runs the program again and again, for as long as it ends with a certain exit
                        status.
                      properties:
                        when:
                          description: The exit status that means "not yet", such as NOT_YET or 1. It has no wildcards.
                          maxLength: 200
                          minLength: 1
                          x-kubernetes-int-or-string: true
                        everySeconds:
                          description: 'The pause between two runs. Default: 60.'
                          format: int64
                          maximum: 2147483647
                          minimum: 1
                          type: integer
                        timeoutSeconds:
                          description: 'How long to go on, before the step ends with the exit status TIMEOUT. Default:
                            no limit.'
                          format: int64
                          maximum: 2147483647
                          minimum: 1
                          type: integer
                      required:
                      - when
                      type: object
                    partitions:
                      description: Runs the step as many copies, each with its own checkpoint, retries and joblog.
                      properties:
                        count:
                          description: 'How many copies to run: 0 to 10,000, or a reference to a parameter or an
                            output.'
                          maximum: 10000
                          minimum: 0
                          pattern: ^([0-9]{1,4}|10000|\$\([^()]{1,200}\))$
                          x-kubernetes-int-or-string: true
                        values:
                          description: Runs a copy for each of these strings, which it gets as $(item) and job.item.
                          items:
                            maxLength: 32768
                            pattern: ^[^\x00]*$
                            type: string
                          maxItems: 10000
                          type: array
                        over:
                          description: Runs a copy for each item of the list that this earlier step set as job.result.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        parallelism:
                          description: 'How many run at once. Default: 10.'
                          format: int64
                          maximum: 250
                          minimum: 1
                          type: integer
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of count, values and over
                        rule: '(has(self.count) ? 1 : 0) + (has(self.values) ? 1 : 0) + (has(self.over) ? 1 : 0)
                          == 1'
                    wait:
                      description: Waits for a file, a time, another schedule or an approval, instead of running
                        a program.
                      properties:
                        schedule:
                          description: A BatchSchedule. The wait ends when its run for the same scheduledDate has
                            completed.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        date:
                          description: 'With schedule: the date of the run to wait for, or a reference. Default:
                            $(params.scheduledDate).'
                          maxLength: 256
                          type: string
                        until:
                          description: A time of day, such as "06:00". It counts from the run's scheduled time,
                            or else from its start.
                          pattern: ^([01]?[0-9]|2[0-3]):[0-5][0-9]$
                          type: string
                        timeZone:
                          description: 'With until: its IANA time zone. Default: the run''s.'
                          maxLength: 64
                          type: string
                        approval:
                          description: Waits until someone who may approve runs `batchline approve` or `batchline
                            reject`.
                          properties:
                            notSubmitter:
                              description: 'Whether those who submitted, backfilled or restarted the run may not
                                approve it. Default: false.'
                              type: boolean
                          type: object
                        timeoutSeconds:
                          description: 'How long to wait, before the wait ends with the exit status TIMEOUT. Default:
                            no limit.'
                          format: int64
                          maximum: 2147483647
                          minimum: 1
                          type: integer
                        file:
                          description: A path, which may have wildcards and references. A relative one is in work_dir.
                            The output is path.
                          maxLength: 512
                          minLength: 1
                          pattern: ^[^\x00]*$
                          type: string
                        stableSeconds:
                          description: 'With file: how long the file must not have changed. Default: 60.'
                          format: int64
                          maximum: 86400
                          minimum: 0
                          type: integer
                        everySeconds:
                          description: 'With file: the pause between two looks. Default: 60.'
                          format: int64
                          maximum: 2147483647
                          minimum: 1
                          type: integer
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of schedule, until, file and approval
                        rule: '(has(self.schedule) ? 1 : 0) + (has(self.until) ? 1 : 0) + (has(self.file) ? 1 :
                          0) + (has(self.approval) ? 1 : 0) == 1'
                    rerunIfCompleted:
                      description: 'Runs the step from its start in every execution. Default: false.'
                      type: boolean
                    startLimit:
                      description: 'How many executions may start the step. Default: any number.'
                      format: int64
                      maximum: 2147483647
                      minimum: 1
                      type: integer
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of run, command, split and wait
                    rule: '(has(self.run) ? 1 : 0) + (has(self.command) ? 1 : 0) + (has(self.split) ? 1 : 0) + (has(self.wait)
                      ? 1 : 0) == 1'
                  - message: 'poll cannot go with partitions: poll in a step of its own'
                    rule: '!has(self.poll) || !(has(self.partitions))'
                  - message: 'wait cannot go with args or partitions or poll: a wait runs no program of yours'
                    rule: '!has(self.wait) || !(has(self.args) || has(self.partitions) || has(self.poll))'
                  - message: 'wait cannot go with timeoutSeconds: set wait.timeoutSeconds'
                    rule: '!has(self.wait) || !(has(self.timeoutSeconds))'
                  - message: 'split cannot go with args or partitions or poll or retry or timeoutSeconds or rerunIfCompleted
                      or startLimit: set that on the steps of its flows'
                    rule: '!has(self.split) || !(has(self.args) || has(self.partitions) || has(self.poll) || has(self.retry)
                      || has(self.timeoutSeconds) || has(self.rerunIfCompleted) || has(self.startLimit))'
                maxItems: 250
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
                x-kubernetes-validations:
                - message: a `next` names nothing in this list; `batchline validate` says which
                  rule: size(self) > 100 || self.all(s, !has(s.next) || s.next == 'end' || self.exists(t, t.name
                    == s.next))
              flows:
                description: Lists of steps, for splits to run at once.
                items:
                  properties:
                    name:
                      description: The name by which a split refers to this flow.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    steps:
                      description: The flow's steps, in order.
                      items:
                        properties:
                          name:
                            description: A name that is unique in this resource.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                            x-kubernetes-validations:
                            - message: 'end is not free as a name, since `next: end` ends the flow'
                              rule: self != 'end'
                          after:
                            description: 'The names in the same list that must complete first. [] starts at once.
                              Default: the one above.'
                            items:
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            maxItems: 250
                            type: array
                          split:
                            description: The flows to run at once. The split ends when all of them have.
                            items:
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            maxItems: 250
                            minItems: 1
                            type: array
                          next:
                            description: 'Where to go if no transition matches: a name in the same list, or end.
                              Default: the following one.'
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          transitions:
                            description: Routes by result. The first that matches wins.
                            items:
                              allOf:
                              - oneOf:
                                - required:
                                  - when
                                - required:
                                  - whenEndCode
                              - not:
                                  anyOf:
                                  - required:
                                    - finish
                                  required:
                                  - next
                              properties:
                                when:
                                  description: Matches the whole exit status, with * and ? as wildcards. FAILED
                                    catches a failure.
                                  maxLength: 200
                                  minLength: 1
                                  x-kubernetes-int-or-string: true
                                whenEndCode:
                                  description: 'Matches the end code: 4, 1-7, >=8, or several with commas.'
                                  maxLength: 200
                                  minLength: 1
                                  pattern: ^ *(([<>!]?=|[<>])? *-?[0-9]{1,18}|-?[0-9]{1,18} *- *-?[0-9]{1,18}) *(,
                                    *(([<>!]?=|[<>])? *-?[0-9]{1,18}|-?[0-9]{1,18} *- *-?[0-9]{1,18}) *)*$
                                  x-kubernetes-int-or-string: true
                                next:
                                  description: 'Where to go: a name in the same list, or end. In a list that uses
                                    after, only end or nothing.'
                                  maxLength: 63
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                  type: string
                                finish:
                                  description: Ends the whole run in this phase. In a list that uses after, other
                                    branches go on first.
                                  enum:
                                  - Completed
                                  - Failed
                                  - Stopped
                                  type: string
                                exitStatus:
                                  description: The run's exit status, with finish.
                                  maxLength: 200
                                  minLength: 1
                                  type: string
                                restartAt:
                                  description: 'Where a restart goes on, with finish: Stopped. Default: what would
                                    have followed.'
                                  maxLength: 63
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                  type: string
                              type: object
                            maxItems: 50
                            type: array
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
                              allOf:
                              - not:
                                  anyOf:
                                  - required:
                                    - valueFrom
                                  required:
                                  - value
                              properties:
                                name:
                                  description: The variable's name.
                                  maxLength: 253
                                  pattern: ^[ -<>-~]+$
                                  type: string
                                value:
                                  allOf:
                                  - not:
                                      pattern: \$\(params\.|\$\(steps\.|\$\(jobs\.|\$\(job\.|\$\(partition\)
                                  description: 'The value, which arrives as typed: $(OTHER) is not expanded.'
                                  maxLength: 32768
                                  pattern: ^[^\x00]*$
                                  type: string
                                valueFrom:
                                  allOf:
                                  - oneOf:
                                    - required:
                                      - secretKeyRef
                                    - required:
                                      - configMapKeyRef
                                    - required:
                                      - fieldRef
                                    - required:
                                      - resourceFieldRef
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
                                          description: 'The schema version in which fieldPath is written. Default:
                                            v1.'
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
                              required:
                              - name
                              type: object
                            maxItems: 100
                            type: array
                          envFrom:
                            description: Secrets and ConfigMaps to turn into variables. A step's add to its job's.
                            items:
                              allOf:
                              - oneOf:
                                - required:
                                  - secretRef
                                - required:
                                  - configMapRef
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
                          successCodes:
                            description: 'The end codes that count as success. Default: [0].'
                            items:
                              format: int64
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            maxItems: 256
                            minItems: 1
                            type: array
                          retry:
                            description: 'Runs a failed step again, from its checkpoint. Default: never.'
                            properties:
                              limit:
                                description: How many more attempts a failed step or partition gets in one execution.
                                format: int64
                                maximum: 100
                                minimum: 0
                                type: integer
                              backoffSeconds:
                                description: 'The wait before the first retry. It doubles with each, up to an hour.
                                  Default: 10.'
                                format: int64
                                maximum: 86400
                                minimum: 0
                                type: integer
                            required:
                            - limit
                            type: object
                          timeoutSeconds:
                            description: 'How long an attempt may run before it is ended as Failed, Timeout. Default:
                              no limit.'
                            format: int64
                            maximum: 2147483647
                            minimum: 1
                            type: integer
                          startTimeoutSeconds:
                            description: 'How long to wait for an image, Secret or volume before failing as StartFailed.
                              Default: 600.'
                            format: int64
                            maximum: 2147483647
                            minimum: 1
                            type: integer
                          stopGracePeriodSeconds:
                            description: 'How long a step that is stopped or evicted may go on before it is killed.
                              Default: 120.'
                            format: int64
                            maximum: 1073741824
                            minimum: 0
                            type: integer
                          workDirMode:
                            description: 'Whether a pod copies work_dir and print_dir, or mounts them. Default:
                              Shared on ReadWriteMany.'
                            enum:
                            - Copied
                            - Shared
                            type: string
                          workFiles:
                            description: 'Patterns of the files that a step fetches, if they are Copied. Default:
                              all.'
                            items:
                              maxLength: 1024
                              minLength: 1
                              type: string
                            maxItems: 100
                            type: array
                          pool:
                            description: 'The BatchPool whose runners run the step, in place of a pod of its own.
                              "" is none. Default: none.'
                            maxLength: 63
                            pattern: ^$|^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          run:
                            description: The Python function to call, as module or module:function. The function
                              defaults to main.
                            maxLength: 253
                            pattern: ^[\pL_][\pL\pM\pN_-]*(\.[\pL\pN_][\pL\pM\pN_-]*)*(:[\pL_][\pL\pM\pN_-]*(\.[\pL\pN_][\pL\pM\pN_-]*)*)?$
                            type: string
                          command:
                            description: A program and its first arguments, to run instead of a function. No shell
                              is involved.
                            items:
                              allOf:
                              - not:
                                  pattern: \$\(params\.|\$\(steps\.|\$\(jobs\.|\$\(job\.|\$\(partition\)
                              maxLength: 32768
                              pattern: ^[^\x00]*$
                              type: string
                            maxItems: 100
                            minItems: 1
                            type: array
                          args:
                            description: The arguments, as strings. References such as $(params.NAME) expand; all
                              else arrives as typed.
                            items:
                              maxLength: 32768
                              pattern: ^[^\x00]*$
                              type: string
                            maxItems: 1000
                            type: array
                          poll:
                            description: Runs the program again and again, for as long as it ends with a certain
                              exit status.
                            properties:
                              when:
                                description: The exit status that means "not yet", such as NOT_YET or 1. It has
                                  no wildcards.
                                maxLength: 200
                                minLength: 1
                                x-kubernetes-int-or-string: true
                              everySeconds:
                                description: 'The pause between two runs. Default: 60.'
                                format: int64
                                maximum: 2147483647
                                minimum: 1
                                type: integer
                              timeoutSeconds:
                                description: 'How long to go on, before the step ends with the exit status TIMEOUT.
                                  Default: no limit.'
                                format: int64
                                maximum: 2147483647
                                minimum: 1
                                type: integer
                            required:
                            - when
                            type: object
                          partitions:
                            description: Runs the step as many copies, each with its own checkpoint, retries and
                              joblog.
                            properties:
                              count:
                                description: 'How many copies to run: 0 to 10,000, or a reference to a parameter
                                  or an output.'
                                maximum: 10000
                                minimum: 0
                                pattern: ^([0-9]{1,4}|10000|\$\([^()]{1,200}\))$
                                x-kubernetes-int-or-string: true
                              values:
                                description: Runs a copy for each of these strings, which it gets as $(item) and
                                  job.item.
                                items:
                                  maxLength: 32768
                                  pattern: ^[^\x00]*$
                                  type: string
                                maxItems: 10000
                                type: array
                              over:
                                description: Runs a copy for each item of the list that this earlier step set as
                                  job.result.
                                maxLength: 63
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                type: string
                              parallelism:
                                description: 'How many run at once. Default: 10.'
                                format: int64
                                maximum: 250
                                minimum: 1
                                type: integer
                            type: object
                            x-kubernetes-validations:
                            - message: set exactly one of count, values and over
                              rule: '(has(self.count) ? 1 : 0) + (has(self.values) ? 1 : 0) + (has(self.over) ?
                                1 : 0) == 1'
                          wait:
                            description: Waits for a file, a time, another schedule or an approval, instead of running
                              a program.
                            properties:
                              schedule:
                                description: A BatchSchedule. The wait ends when its run for the same scheduledDate
                                  has completed.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                              date:
                                description: 'With schedule: the date of the run to wait for, or a reference. Default:
                                  $(params.scheduledDate).'
                                maxLength: 256
                                type: string
                              until:
                                description: A time of day, such as "06:00". It counts from the run's scheduled
                                  time, or else from its start.
                                pattern: ^([01]?[0-9]|2[0-3]):[0-5][0-9]$
                                type: string
                              timeZone:
                                description: 'With until: its IANA time zone. Default: the run''s.'
                                maxLength: 64
                                type: string
                              approval:
                                description: Waits until someone who may approve runs `batchline approve` or `batchline
                                  reject`.
                                properties:
                                  notSubmitter:
                                    description: 'Whether those who submitted, backfilled or restarted the run may
                                      not approve it. Default: false.'
                                    type: boolean
                                type: object
                              timeoutSeconds:
                                description: 'How long to wait, before the wait ends with the exit status TIMEOUT.
                                  Default: no limit.'
                                format: int64
                                maximum: 2147483647
                                minimum: 1
                                type: integer
                              file:
                                description: A path, which may have wildcards and references. A relative one is
                                  in work_dir. The output is path.
                                maxLength: 512
                                minLength: 1
                                pattern: ^[^\x00]*$
                                type: string
                              stableSeconds:
                                description: 'With file: how long the file must not have changed. Default: 60.'
                                format: int64
                                maximum: 86400
                                minimum: 0
                                type: integer
                              everySeconds:
                                description: 'With file: the pause between two looks. Default: 60.'
                                format: int64
                                maximum: 2147483647
                                minimum: 1
                                type: integer
                            type: object
                            x-kubernetes-validations:
                            - message: set exactly one of schedule, until, file and approval
                              rule: '(has(self.schedule) ? 1 : 0) + (has(self.until) ? 1 : 0) + (has(self.file)
                                ? 1 : 0) + (has(self.approval) ? 1 : 0) == 1'
                          rerunIfCompleted:
                            description: 'Runs the step from its start in every execution. Default: false.'
                            type: boolean
                          startLimit:
                            description: 'How many executions may start the step. Default: any number.'
                            format: int64
                            maximum: 2147483647
                            minimum: 1
                            type: integer
                        required:
                        - name
                        type: object
                        x-kubernetes-validations:
                        - message: set exactly one of run, command, split and wait
                          rule: '(has(self.run) ? 1 : 0) + (has(self.command) ? 1 : 0) + (has(self.split) ? 1 :
                            0) + (has(self.wait) ? 1 : 0) == 1'
                        - message: 'poll cannot go with partitions: poll in a step of its own'
                          rule: '!has(self.poll) || !(has(self.partitions))'
                        - message: 'wait cannot go with args or partitions or poll: a wait runs no program of yours'
                          rule: '!has(self.wait) || !(has(self.args) || has(self.partitions) || has(self.poll))'
                        - message: 'wait cannot go with timeoutSeconds: set wait.timeoutSeconds'
                          rule: '!has(self.wait) || !(has(self.timeoutSeconds))'
                        - message: 'split cannot go with args or partitions or poll or retry or timeoutSeconds or
                            rerunIfCompleted or startLimit: set that on the steps of its flows'
                          rule: '!has(self.split) || !(has(self.args) || has(self.partitions) || has(self.poll)
                            || has(self.retry) || has(self.timeoutSeconds) || has(self.rerunIfCompleted) || has(self.startLimit))'
                      maxItems: 250
                      minItems: 1
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - name
                  - steps
                  type: object
                maxItems: 250
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              finally:
                description: Steps that run at the end of every execution, unless it was stopped by force.
                items:
                  properties:
                    name:
                      description: A name that is unique in this resource.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                      x-kubernetes-validations:
                      - message: 'end is not free as a name, since `next: end` ends the flow'
                        rule: self != 'end'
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
                            allOf:
                            - not:
                                pattern: \$\(params\.|\$\(steps\.|\$\(jobs\.|\$\(job\.|\$\(partition\)
                            description: 'The value, which arrives as typed: $(OTHER) is not expanded.'
                            maxLength: 32768
                            pattern: ^[^\x00]*$
                            type: string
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
                    successCodes:
                      description: 'The end codes that count as success. Default: [0].'
                      items:
                        format: int64
                        maximum: 2147483647
                        minimum: -2147483648
                        type: integer
                      maxItems: 256
                      minItems: 1
                      type: array
                    retry:
                      description: 'Runs a failed step again, from its checkpoint. Default: never.'
                      properties:
                        limit:
                          description: How many more attempts a failed step or partition gets in one execution.
                          format: int64
                          maximum: 100
                          minimum: 0
                          type: integer
                        backoffSeconds:
                          description: 'The wait before the first retry. It doubles with each, up to an hour. Default:
                            10.'
                          format: int64
                          maximum: 86400
                          minimum: 0
                          type: integer
                      required:
                      - limit
                      type: object
                    timeoutSeconds:
                      description: 'How long an attempt may run before it is ended as Failed, Timeout. Default:
                        no limit.'
                      format: int64
                      maximum: 2147483647
                      minimum: 1
                      type: integer
                    startTimeoutSeconds:
                      description: 'How long to wait for an image, Secret or volume before failing as StartFailed.
                        Default: 600.'
                      format: int64
                      maximum: 2147483647
                      minimum: 1
                      type: integer
                    stopGracePeriodSeconds:
                      description: 'How long a step that is stopped or evicted may go on before it is killed. Default:
                        120.'
                      format: int64
                      maximum: 1073741824
                      minimum: 0
                      type: integer
                    workDirMode:
                      description: 'Whether a pod copies work_dir and print_dir, or mounts them. Default: Shared
                        on ReadWriteMany.'
                      enum:
                      - Copied
                      - Shared
                      type: string
                    workFiles:
                      description: 'Patterns of the files that a step fetches, if they are Copied. Default: all.'
                      items:
                        maxLength: 1024
                        minLength: 1
                        type: string
                      maxItems: 100
                      type: array
                    pool:
                      description: 'The BatchPool whose runners run the step, in place of a pod of its own. "" is
                        none. Default: none.'
                      maxLength: 63
                      pattern: ^$|^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    run:
                      description: The Python function to call, as module or module:function. The function defaults
                        to main.
                      maxLength: 253
                      pattern: ^[\pL_][\pL\pM\pN_-]*(\.[\pL\pN_][\pL\pM\pN_-]*)*(:[\pL_][\pL\pM\pN_-]*(\.[\pL\pN_][\pL\pM\pN_-]*)*)?$
                      type: string
                    command:
                      description: A program and its first arguments, to run instead of a function. No shell is
                        involved.
                      items:
                        allOf:
                        - not:
                            pattern: \$\(params\.|\$\(steps\.|\$\(jobs\.|\$\(job\.|\$\(partition\)
                        maxLength: 32768
                        pattern: ^[^\x00]*$
                        type: string
                      maxItems: 100
                      minItems: 1
                      type: array
                    args:
                      description: The arguments, as strings. References such as $(params.NAME) expand; all else
                        arrives as typed.
                      items:
                        maxLength: 32768
                        pattern: ^[^\x00]*$
                        type: string
                      maxItems: 1000
                      type: array
                    poll:
                      description: Runs the program again and again, for as long as it ends with a certain exit
                        status.
                      properties:
                        when:
                          description: The exit status that means "not yet", such as NOT_YET or 1. It has no wildcards.
                          maxLength: 200
                          minLength: 1
                          x-kubernetes-int-or-string: true
                        everySeconds:
                          description: 'The pause between two runs. Default: 60.'
                          format: int64
                          maximum: 2147483647
                          minimum: 1
                          type: integer
                        timeoutSeconds:
                          description: 'How long to go on, before the step ends with the exit status TIMEOUT. Default:
                            no limit.'
                          format: int64
                          maximum: 2147483647
                          minimum: 1
                          type: integer
                      required:
                      - when
                      type: object
                    partitions:
                      description: Runs the step as many copies, each with its own checkpoint, retries and joblog.
                      properties:
                        count:
                          description: 'How many copies to run: 0 to 10,000, or a reference to a parameter or an
                            output.'
                          maximum: 10000
                          minimum: 0
                          pattern: ^([0-9]{1,4}|10000|\$\([^()]{1,200}\))$
                          x-kubernetes-int-or-string: true
                        values:
                          description: Runs a copy for each of these strings, which it gets as $(item) and job.item.
                          items:
                            maxLength: 32768
                            pattern: ^[^\x00]*$
                            type: string
                          maxItems: 10000
                          type: array
                        over:
                          description: Runs a copy for each item of the list that this earlier step set as job.result.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        parallelism:
                          description: 'How many run at once. Default: 10.'
                          format: int64
                          maximum: 250
                          minimum: 1
                          type: integer
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of count, values and over
                        rule: '(has(self.count) ? 1 : 0) + (has(self.values) ? 1 : 0) + (has(self.over) ? 1 : 0)
                          == 1'
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of run and command
                    rule: '(has(self.run) ? 1 : 0) + (has(self.command) ? 1 : 0) == 1'
                  - message: 'poll cannot go with partitions: poll in a step of its own'
                    rule: '!has(self.poll) || !(has(self.partitions))'
                maxItems: 250
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              queue:
                description: 'The BatchQueue in which each execution waits for its turn. Default: none.'
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              priority:
                description: 'The job''s priority in its queue, and for a pool''s runners. The highest goes first.
                  Default: 0.'
                format: int64
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              ttlSecondsAfterFinished:
                description: Deletes the job this long after it ends. Not for a job kept in Git, which would come
                  back and run.
                format: int64
                maximum: 2147483647
                minimum: 0
                type: integer
              inputFiles:
                description: 'The files that must be in work_dir before it begins. Leave it out: batchline submit
                  --file sets it.'
                items:
                  properties:
                    name:
                      description: The file's name in work_dir.
                      maxLength: 255
                      pattern: ^(\.{0,2}[^./\x00-\x1f\x7f]|\.{3})[^/\x00-\x1f\x7f]*$
                      type: string
                    size:
                      description: Its size in bytes.
                      format: int64
                      maximum: 9007199254740992
                      minimum: 0
                      type: integer
                    sha256:
                      description: Its SHA-256 digest. The store server takes no other content.
                      maxLength: 64
                      pattern: ^[0-9a-f]{64}$
                      type: string
                  required:
                  - name
                  - size
                  - sha256
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              rerunOnChange:
                description: 'Runs a Completed or Failed job afresh, as a new instance, when its spec changes. Default:
                  false.'
                type: boolean
              chain:
                description: Set by the BatchChain that owns this job. Leave it out.
                properties:
                  execution:
                    description: The chain's execution. When it grows, the job restarts.
                    format: int64
                    minimum: 1
                    type: integer
                  since:
                    description: The chain's execution from which the job's results count.
                    format: int64
                    minimum: 1
                    type: integer
                  values:
                    additionalProperties:
                      type: string
                    description: The values of the job's references to its chain, such as other jobs' outputs.
                    type: object
                  skip:
                    description: Steps that this restart skips.
                    items:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 250
                    type: array
                  from:
                    description: The step from which this restart runs again.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  only:
                    description: The only steps that this restart runs again.
                    items:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 250
                    type: array
                  workHash:
                    description: 'In a chain with an approval: a hash of the work that the chain gave the job. It
                      runs no other.'
                    maxLength: 64
                    type: string
                  started:
                    description: When the chain first started, in seconds since 1970. Times of day count from then.
                    format: int64
                    maximum: 34359738368
                    minimum: 0
                    type: integer
                  deadline:
                    description: The deadline of the chain's execution, in seconds since 1970.
                    format: int64
                    maximum: 34359738368
                    minimum: 0
                    type: integer
                required:
                - execution
                type: object
            type: object
            x-kubernetes-validations:
            - message: set exactly one of run, command and steps
              rule: '(has(self.run) ? 1 : 0) + (has(self.command) ? 1 : 0) + (has(self.steps) ? 1 : 0) == 1'
            - message: 'steps cannot go with args or poll: each step has its own'
              rule: '!has(self.steps) || !(has(self.args) || has(self.poll))'
          status:
            description: The job's phase, result and steps. The operator writes this.
            properties:
              phase:
                description: Pending, Running, Stopping, Stopped, Completed, Failed or Abandoned.
                type: string
              reason:
                description: The cause of the wait, failure or stop, in one word.
                type: string
              message:
                description: The cause in a sentence, such as the last line of a traceback.
                type: string
              endCode:
                description: The result as a number, which is not cut to 0-255 as a process's is.
                format: int64
                type: integer
              exitStatus:
                description: The result as text, which a transition's when matches.
                type: string
              execution:
                description: 'The execution that this describes: 1, and one more with each restart.'
                format: int64
                type: integer
              startTime:
                description: When it began.
                format: date-time
                type: string
              completionTime:
                description: When it ended.
                format: date-time
                type: string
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
              audit:
                description: The last requests and results, 30 at most, with who asked and why. `batchline history`
                  has all.
                items:
                  properties:
                    id:
                      description: 'Identifies the entry: its number in the run''s trail, a hyphen and a hash.'
                      type: string
                    time:
                      description: When the operator acted.
                      format: date-time
                      type: string
                    action:
                      description: Submit, Stop, Restart, Abandon, Approve, Reject, Backfill, Purge, or End for
                        an execution's result.
                      type: string
                    instance:
                      description: The run's instance.
                      type: string
                    execution:
                      description: The execution that the entry is about. For a restart, that is the new one.
                      format: int64
                      type: integer
                    scheduledDate:
                      description: The run's date, if it has one.
                      format: date
                      type: string
                    joblog:
                      description: A job's joblog folder for that execution.
                      type: string
                    by:
                      description: Who asked, and why. An End has none.
                      properties:
                        user:
                          description: The user's name, which the admission policy has checked. It is missing if
                            the user is unknown.
                          type: string
                        claimedUser:
                          description: The name that the request gave, if no admission policy was there to check
                            it.
                          type: string
                        manager:
                          description: The field manager, which names the tool, such as kubectl-annotate. The tool
                            chooses it.
                          type: string
                        reason:
                          description: The reason that the user gave.
                          type: string
                        through:
                          description: The schedule or chain that acted, such as schedule/finance.
                          type: string
                      type: object
                    changes:
                      description: What the request asked for, beyond its action.
                      properties:
                        parameters:
                          additionalProperties:
                            type: string
                          description: The parameters that differ from the last execution's, with their new values.
                          type: object
                        skip:
                          description: The steps or jobs to skip.
                          items:
                            type: string
                          type: array
                        from:
                          description: The step or job to run again from.
                          type: string
                        only:
                          description: The only steps or jobs to run again.
                          items:
                            type: string
                          type: array
                        spec:
                          description: Whether the spec has been edited since the last execution.
                          type: boolean
                        force:
                          description: Whether a stop is forced.
                          type: boolean
                        dates:
                          description: The dates that a schedule is to backfill or abandon.
                          type: string
                      type: object
                    parameters:
                      additionalProperties:
                        type: string
                      description: The execution's parameters. A long value is cut, and ends with a hash of the
                        whole.
                      type: object
                    step:
                      description: The step or entry that was approved or rejected.
                      type: string
                    digest:
                      description: The digest of what the approver was shown.
                      type: string
                    result:
                      description: 'For an End: the execution''s result.'
                      properties:
                        phase:
                          description: Completed, Failed or Stopped.
                          type: string
                        reason:
                          description: The cause of a failure or stop, in one word.
                          type: string
                        endCode:
                          description: The result as a number.
                          format: int64
                          type: integer
                        exitStatus:
                          description: The result as text.
                          type: string
                        message:
                          description: The cause in a sentence.
                          type: string
                        startTime:
                          description: When the execution began.
                          format: date-time
                          type: string
                      required:
                      - phase
                      type: object
                  required:
                  - id
                  - time
                  - action
                  - instance
                  type: object
                type: array
              notices:
                description: The notices that the store server has yet to take.
                items:
                  properties:
                    id:
                      description: Identifies what happened, so that it is sent only once.
                      type: string
                    event:
                      description: Failed, Stopped, Completed, Late, Skipped or Approval.
                      type: string
                    time:
                      description: When the operator saw it happen.
                      format: date-time
                      type: string
                    to:
                      description: The channels to send it to.
                      items:
                        type: string
                      type: array
                    title:
                      description: The notice's first line.
                      type: string
                    text:
                      description: The rest of the notice.
                      type: string
                    details:
                      description: More text, which may quote the application.
                      type: string
                    detailsTo:
                      description: The channels that get the details.
                      items:
                        type: string
                      type: array
                  required:
                  - id
                  - event
                  - time
                  - to
                  - title
                  - text
                  type: object
                type: array
              noticeTrouble:
                description: Why a channel in notify cannot be used, if one cannot.
                type: string
              missingSchedules:
                description: The BatchSchedules that a wait or a jobFrom names, and that do not exist.
                items:
                  type: string
                type: array
              instance:
                description: 'The run''s identity on the claim, which restarts keep: its name and 8 characters of
                  its UID. rerunOnChange gives it 8 others.'
                type: string
              failedStep:
                description: The step, or in a chain the job, that failed the execution.
                type: string
              dueTime:
                description: When the run is Late unless it has completed, by dueBy or lateAfterSeconds.
                format: date-time
                type: string
              dueFrom:
                description: 'Operator bookkeeping: when the instance was created, from which dueTime may count.'
                format: date-time
                type: string
              specHash:
                description: 'Operator bookkeeping: a hash of the spec that the execution runs.'
                type: string
              spec:
                description: 'Operator bookkeeping: the spec that the active execution runs, so that edits do not
                  reach it. A large one is kept in a ConfigMap instead.'
                type: string
              workHash:
                description: 'Operator bookkeeping: as specHash, without fields such as ttlSecondsAfterFinished
                  that do not change the work. rerunOnChange compares it.'
                type: string
              parametersHash:
                description: 'Operator bookkeeping: a hash of the execution''s parameters, to warn if a checkpoint
                  is resumed under others.'
                type: string
              receivedFiles:
                description: 'Operator bookkeeping: a hash of the inputFiles, once they have been put in work_dir.'
                type: string
              overrides:
                description: The parameters that restart-with has overridden, for this and later executions.
                items:
                  properties:
                    name:
                      description: The parameter's name.
                      type: string
                    value:
                      description: The value that restart-with gave it.
                      type: string
                    over:
                      description: 'Operator bookkeeping: a hash of the parameter''s value in the spec. Editing
                        that value ends the override.'
                      type: string
                  required:
                  - name
                  - value
                  - over
                  type: object
                type: array
              stop:
                description: The stop that was requested of this execution. Removing the annotation does not undo
                  it.
                properties:
                  time:
                    description: When the operator saw the request.
                    format: date-time
                    type: string
                  force:
                    description: Whether the stop is forced.
                    type: boolean
                  late:
                    description: 'Operator bookkeeping: the stop came when only finally was left, so a failure stays
                      a failure.'
                    type: boolean
                required:
                - time
                type: object
              requests:
                description: What became of the stop, restart, abandon and answer annotations.
                properties:
                  spent:
                    description: 'Operator bookkeeping: hashes of the last 1,000 restart tokens, so that each acts
                      only once.'
                    type: string
                  readWith:
                    description: 'Operator bookkeeping: a hash of the restart-with annotation that has been read
                      and is yet to be removed.'
                    type: string
                  answered:
                    description: 'Operator bookkeeping: a hash of the last answer to an approval that has acted.'
                    type: string
                  refused:
                    description: The requests that were refused, for as long as their annotations stay.
                    items:
                      properties:
                        annotation:
                          description: The key of the annotation that was refused.
                          type: string
                        digest:
                          description: 'Operator bookkeeping: a hash of the refused value, which is ignored for
                            as long as it stays.'
                          type: string
                        message:
                          description: Why the request was refused.
                          type: string
                      required:
                      - annotation
                      - digest
                      - message
                      type: object
                    type: array
                type: object
              submitters:
                description: The users who have submitted, backfilled or restarted the run, whom notSubmitter excludes.
                items:
                  type: string
                type: array
              approvals:
                description: 'Operator bookkeeping: the run''s approvals, which no edit may drop, change or go around.'
                items:
                  properties:
                    name:
                      description: The step's or entry's name.
                      type: string
                    definition:
                      description: A hash of its wait and its routes.
                      type: string
                    notSubmitter:
                      description: Whether it has notSubmitter. The admission policy reads this.
                      type: boolean
                    guards:
                      description: The steps or jobs that can start only once it is approved.
                      items:
                        type: string
                      type: array
                    delays:
                      description: The others that can start only once it has ended, as by a rejection or a timeout.
                      items:
                        type: string
                      type: array
                  required:
                  - name
                  - definition
                  type: object
                type: array
              only:
                description: 'After a restart with only: the steps or jobs that this execution may run.'
                items:
                  type: string
                type: array
              firedStops:
                description: 'Operator bookkeeping: the steps or jobs whose finish: Stopped has fired. A restart
                  goes past them, unless they run again.'
                items:
                  type: string
                type: array
              unreached:
                description: 'Operator bookkeeping: the steps or jobs that a failed or stopped execution did not
                  reach, so that a restart can tell them from renamed ones.'
                items:
                  type: string
                type: array
              passedOver:
                description: 'In a list that uses after: the steps or jobs that a next: end or a finish has passed
                  over.'
                items:
                  type: string
                type: array
              heldUp:
                description: 'In a list that uses after: the steps or jobs that a failure or a stop before them
                  holds up.'
                items:
                  type: string
                type: array
              keptFor:
                description: The GitOps tool that manages this run, if it has a ttlSecondsAfterFinished. That is
                  then not applied, since the tool would create the run again.
                type: string
              restored:
                description: The original, if this run is a copy restored from a backup.
                properties:
                  instance:
                    description: The original's instance.
                    type: string
                  generation:
                    description: 'Operator bookkeeping: the copy''s generation when it was restored, which rerunOnChange
                      does not take for a change.'
                    format: int64
                    type: integer
                  found:
                    description: Whether the original was found on the claim, and its results taken over.
                    type: boolean
                required:
                - instance
                - generation
                - found
                type: object
              history:
                description: The last 10 executions before this one.
                items:
                  properties:
                    phase:
                      description: Pending, Running, Stopping, Stopped, Completed, Failed or Abandoned.
                      type: string
                    reason:
                      description: The cause of the wait, failure or stop, in one word.
                      type: string
                    message:
                      description: The cause in a sentence, such as the last line of a traceback.
                      type: string
                    endCode:
                      description: The result as a number, which is not cut to 0-255 as a process's is.
                      format: int64
                      type: integer
                    exitStatus:
                      description: The result as text, which a transition's when matches.
                      type: string
                    execution:
                      description: 'The execution that this describes: 1, and one more with each restart.'
                      format: int64
                      type: integer
                    startTime:
                      description: When it began.
                      format: date-time
                      type: string
                    completionTime:
                      description: When it ended.
                      format: date-time
                      type: string
                    joblog:
                      description: The execution's joblog folder on the claim, below joblogs/.
                      type: string
                    failedStep:
                      description: The step, or in a chain the job, that failed the execution.
                      type: string
                  type: object
                type: array
              joblog:
                description: The execution's joblog folder on the claim, below joblogs/.
                type: string
              workDir:
                description: The job's work_dir folder on the claim, below work/.
                type: string
              chainExecution:
                description: 'Operator bookkeeping: the last execution of its chain that the job has acted on.'
                format: int64
                type: integer
              chainRefusal:
                description: Why the job refused its chain's last restart, if it did.
                type: string
              chainSince:
                description: 'Operator bookkeeping: the chain''s execution from which the job''s results count.
                  When the chain raises it, the job starts afresh.'
                format: int64
                type: integer
              possiblyBegun:
                additionalProperties:
                  format: int64
                  type: integer
                description: 'Operator bookkeeping: steps that may have begun without showing here, each with the
                  execution from which its checkpoints count. That can happen before a restore, or in a pod of a
                  release with no store server.'
                type: object
              queue:
                description: The execution's place in its BatchQueue.
                properties:
                  name:
                    description: The BatchQueue's name.
                    type: string
                  priority:
                    description: The job's priority.
                    format: int64
                    type: integer
                  position:
                    description: The job's position while it waits, from 1. Past 20, it is right to within a tenth.
                    format: int64
                    type: integer
                  since:
                    description: When the job joined the queue, or joined it again after a wait.
                    format: date-time
                    type: string
                  admissionTime:
                    description: When the queue admitted the job.
                    format: date-time
                    type: string
                required:
                - name
                type: object
              queueTurn:
                description: 'Operator bookkeeping: how often the job has given up its place in a queue, because
                  it only waited.'
                format: int64
                type: integer
              ahead:
                description: 'Operator bookkeeping: set while steps in a pool may run ahead of this status. The
                  store then has the steps'' later state under this key.'
                type: string
              steps:
                description: The steps that the flow has reached, in that order.
                items:
                  properties:
                    phase:
                      description: Pending, Running, Stopping, Stopped, Completed, Failed or Abandoned.
                      type: string
                    reason:
                      description: The cause of the wait, failure or stop, in one word.
                      type: string
                    message:
                      description: The cause in a sentence, such as the last line of a traceback.
                      type: string
                    endCode:
                      description: The result as a number, which is not cut to 0-255 as a process's is.
                      format: int64
                      type: integer
                    exitStatus:
                      description: The result as text, which a transition's when matches.
                      type: string
                    execution:
                      description: 'The execution that this describes: 1, and one more with each restart.'
                      format: int64
                      type: integer
                    startTime:
                      description: When it began.
                      format: date-time
                      type: string
                    completionTime:
                      description: When it ended.
                      format: date-time
                      type: string
                    name:
                      description: The name that it has in the spec.
                      type: string
                    outputs:
                      additionalProperties:
                        type: string
                      description: The outputs that it set. A chain keeps only those that its jobs refer to, named
                        STEP.OUTPUT.
                      type: object
                    approval:
                      description: 'For a wait for approval: what is to be approved, and the answer.'
                      properties:
                        digest:
                          description: A hash of what is to be approved. An answer must name it.
                          type: string
                        parameters:
                          additionalProperties:
                            type: string
                          description: The run's parameters. Those that only one of a chain's jobs has are named
                            JOB.NAME.
                          type: object
                        outputs:
                          additionalProperties:
                            type: string
                          description: The outputs of the steps before it, named STEP.OUTPUT, or in a chain JOB.STEP.OUTPUT.
                          type: object
                        bypassed:
                          additionalProperties:
                            type: string
                          description: The steps before it that did not succeed, each with Skipped or Failed.
                          type: object
                        isCut:
                          description: Whether values were too long or too many to show whole. The digest covers
                            all of them.
                          type: boolean
                        notSubmitter:
                          description: Whether those who submitted, backfilled or restarted the run may not approve
                            it.
                          type: boolean
                        basis:
                          description: 'Operator bookkeeping: a hash of the spec and the parameters. If they change,
                            it is asked again.'
                          type: string
                        approved:
                          description: The answer, once there is one.
                          type: boolean
                        by:
                          description: Who answered, and why.
                          properties:
                            user:
                              description: The user's name, which the admission policy has checked. It is missing
                                if the user is unknown.
                              type: string
                            claimedUser:
                              description: The name that the request gave, if no admission policy was there to check
                                it.
                              type: string
                            manager:
                              description: The field manager, which names the tool, such as kubectl-annotate. The
                                tool chooses it.
                              type: string
                            reason:
                              description: The reason that the user gave.
                              type: string
                            through:
                              description: The schedule or chain that acted, such as schedule/finance.
                              type: string
                          type: object
                      required:
                      - digest
                      - basis
                      type: object
                    handled:
                      description: 'Operator bookkeeping: a transition went around this failure, so a restart does
                        not run it again.'
                      type: boolean
                    again:
                      description: 'Operator bookkeeping: this result is from an earlier execution, and the step
                        or job runs again when the flow reaches it.'
                      type: boolean
                    since:
                      description: 'Operator bookkeeping: the first execution whose checkpoints and results still
                        count. Running it again from its start raises this.'
                      format: int64
                      type: integer
                    attempts:
                      description: How many attempts this execution has made.
                      format: int64
                      type: integer
                    resumes:
                      description: How many of those attempts resumed after an eviction. They do not count against
                        retry.limit.
                      format: int64
                      type: integer
                    polls:
                      description: How many of those attempts a poll has answered with another. They do not count
                        against retry.limit.
                      format: int64
                      type: integer
                    stalledResumes:
                      description: 'Operator bookkeeping: how many attempts in a row were evicted before committing
                        anything new. Too many fail the step.'
                      format: int64
                      type: integer
                    dueTime:
                      description: 'Operator bookkeeping: when the current attempt became due, or when its wait
                        came under startTimeoutSeconds.'
                      format: date-time
                      type: string
                    openEnded:
                      description: 'Operator bookkeeping: the attempt has been waiting for something that startTimeoutSeconds
                        does not limit, such as quota or a node.'
                      type: boolean
                    retryTime:
                      description: When the next retry or poll is due. Until a retry, the other fields describe
                        the last failure.
                      format: date-time
                      type: string
                    serverWasAway:
                      description: 'Operator bookkeeping: the store server became unreachable while the attempt
                        had a runner, and has not answered since.'
                      type: boolean
                    podEnding:
                      description: 'Operator bookkeeping: how the pod ended, kept until the store server can say
                        whether the attempt left a result.'
                      properties:
                        reason:
                          description: The cause, in one word.
                          type: string
                        message:
                          description: The cause, in a sentence.
                          type: string
                        finished:
                          description: Whether the step had finished.
                          type: boolean
                      required:
                      - reason
                      - message
                      type: object
                    unrecorded:
                      description: The work had finished, but its result never reached the store. A restart is refused
                        unless its skip or from covers the step.
                      type: boolean
                    evictedPods:
                      description: 'Operator bookkeeping: UID prefixes of the pods that were evicted before they
                        took this attempt. Too many fail the step.'
                      items:
                        type: string
                      type: array
                    node:
                      description: The node on which the last attempt ran.
                      type: string
                    pod:
                      description: The last attempt's pod, if that is a pool's, or was made for an earlier step
                        or partition.
                      type: string
                    items:
                      description: Item counts from batchline.process over all attempts, as of the last attempt
                        that ended.
                      properties:
                        read:
                          description: Items taken from the reader.
                          format: int64
                          type: integer
                        written:
                          description: Items that the writer committed.
                          format: int64
                          type: integer
                        filtered:
                          description: Items for which the processor returned None.
                          format: int64
                          type: integer
                        skipped:
                          description: Items in the rejects file.
                          format: int64
                          type: integer
                        committed:
                          description: Items read up to the last commit.
                          format: int64
                          type: integer
                      required:
                      - read
                      - written
                      - filtered
                      - skipped
                      - committed
                      type: object
                    checkpointed:
                      description: Whether there is a checkpoint to resume from.
                      type: boolean
                    usage:
                      description: Peak memory and CPU time, over this execution's attempts and partitions that
                        have ended.
                      properties:
                        peakMemoryBytes:
                          description: The most memory that one attempt held at once.
                          format: int64
                          type: integer
                        memoryLimitBytes:
                          description: The memory limit that applied to that attempt.
                          format: int64
                          type: integer
                        cpuSeconds:
                          description: The attempts' CPU time, added up.
                          type: number
                        seconds:
                          description: How long the attempts ran, added up.
                          type: number
                        items:
                          description: How many items they got through, by batchline.process or job.progress.
                          format: int64
                          type: integer
                      required:
                      - peakMemoryBytes
                      type: object
                    seenFile:
                      description: 'Operator bookkeeping: the file that a wait has found, until it has stopped changing.'
                      properties:
                        version:
                          description: A hash of the file's path, size and times.
                          type: string
                        since:
                          description: When this version was first seen.
                          format: date-time
                          type: string
                      required:
                      - version
                      - since
                      type: object
                    partitions:
                      description: The progress of the step's partitions, if it has any.
                      properties:
                        count:
                          description: How many partitions the step has. A restart keeps this number.
                          format: int64
                          type: integer
                        listDigest:
                          description: 'Operator bookkeeping: a hash of the step''s list of items, which the store
                            has.'
                          type: string
                        completed:
                          description: How many partitions have completed.
                          format: int64
                          type: integer
                        completedEarlier:
                          description: 'Operator bookkeeping: how many of those completed in earlier executions,
                            for the time left.'
                          format: int64
                          type: integer
                        failed:
                          description: How many partitions have failed in this execution.
                          format: int64
                          type: integer
                        completedIndexes:
                          description: The partitions that have completed, as ranges such as 0-5,7.
                          type: string
                        failedIndexes:
                          description: The partitions that have failed in this execution, as ranges.
                          type: string
                        active:
                          description: The partitions that are under way.
                          items:
                            properties:
                              phase:
                                description: Pending, Running, Stopping, Stopped, Completed, Failed or Abandoned.
                                type: string
                              reason:
                                description: The cause of the wait, failure or stop, in one word.
                                type: string
                              message:
                                description: The cause in a sentence, such as the last line of a traceback.
                                type: string
                              endCode:
                                description: The result as a number, which is not cut to 0-255 as a process's is.
                                format: int64
                                type: integer
                              exitStatus:
                                description: The result as text, which a transition's when matches.
                                type: string
                              execution:
                                description: 'The execution that this describes: 1, and one more with each restart.'
                                format: int64
                                type: integer
                              startTime:
                                description: When it began.
                                format: date-time
                                type: string
                              completionTime:
                                description: When it ended.
                                format: date-time
                                type: string
                              attempts:
                                description: How many attempts this execution has made.
                                format: int64
                                type: integer
                              resumes:
                                description: How many of those attempts resumed after an eviction. They do not count
                                  against retry.limit.
                                format: int64
                                type: integer
                              polls:
                                description: How many of those attempts a poll has answered with another. They do
                                  not count against retry.limit.
                                format: int64
                                type: integer
                              stalledResumes:
                                description: 'Operator bookkeeping: how many attempts in a row were evicted before
                                  committing anything new. Too many fail the step.'
                                format: int64
                                type: integer
                              dueTime:
                                description: 'Operator bookkeeping: when the current attempt became due, or when
                                  its wait came under startTimeoutSeconds.'
                                format: date-time
                                type: string
                              openEnded:
                                description: 'Operator bookkeeping: the attempt has been waiting for something that
                                  startTimeoutSeconds does not limit, such as quota or a node.'
                                type: boolean
                              retryTime:
                                description: When the next retry or poll is due. Until a retry, the other fields
                                  describe the last failure.
                                format: date-time
                                type: string
                              serverWasAway:
                                description: 'Operator bookkeeping: the store server became unreachable while the
                                  attempt had a runner, and has not answered since.'
                                type: boolean
                              podEnding:
                                description: 'Operator bookkeeping: how the pod ended, kept until the store server
                                  can say whether the attempt left a result.'
                                properties:
                                  reason:
                                    description: The cause, in one word.
                                    type: string
                                  message:
                                    description: The cause, in a sentence.
                                    type: string
                                  finished:
                                    description: Whether the step had finished.
                                    type: boolean
                                required:
                                - reason
                                - message
                                type: object
                              unrecorded:
                                description: The work had finished, but its result never reached the store. A restart
                                  is refused unless its skip or from covers the step.
                                type: boolean
                              evictedPods:
                                description: 'Operator bookkeeping: UID prefixes of the pods that were evicted before
                                  they took this attempt. Too many fail the step.'
                                items:
                                  type: string
                                type: array
                              node:
                                description: The node on which the last attempt ran.
                                type: string
                              pod:
                                description: The last attempt's pod, if that is a pool's, or was made for an earlier
                                  step or partition.
                                type: string
                              items:
                                description: Item counts from batchline.process over all attempts, as of the last
                                  attempt that ended.
                                properties:
                                  read:
                                    description: Items taken from the reader.
                                    format: int64
                                    type: integer
                                  written:
                                    description: Items that the writer committed.
                                    format: int64
                                    type: integer
                                  filtered:
                                    description: Items for which the processor returned None.
                                    format: int64
                                    type: integer
                                  skipped:
                                    description: Items in the rejects file.
                                    format: int64
                                    type: integer
                                  committed:
                                    description: Items read up to the last commit.
                                    format: int64
                                    type: integer
                                required:
                                - read
                                - written
                                - filtered
                                - skipped
                                - committed
                                type: object
                              checkpointed:
                                description: Whether there is a checkpoint to resume from.
                                type: boolean
                              usage:
                                description: Peak memory and CPU time, over this execution's attempts and partitions
                                  that have ended.
                                properties:
                                  peakMemoryBytes:
                                    description: The most memory that one attempt held at once.
                                    format: int64
                                    type: integer
                                  memoryLimitBytes:
                                    description: The memory limit that applied to that attempt.
                                    format: int64
                                    type: integer
                                  cpuSeconds:
                                    description: The attempts' CPU time, added up.
                                    type: number
                                  seconds:
                                    description: How long the attempts ran, added up.
                                    type: number
                                  items:
                                    description: How many items they got through, by batchline.process or job.progress.
                                    format: int64
                                    type: integer
                                required:
                                - peakMemoryBytes
                                type: object
                              index:
                                description: The partition's number, from 0.
                                format: int64
                                type: integer
                              item:
                                description: The partition's item, cut to 60 bytes, if its step has values or over.
                                type: string
                            required:
                            - index
                            type: object
                          type: array
                        failures:
                          description: The first few partitions that did not complete, with their causes.
                          items:
                            properties:
                              phase:
                                description: Pending, Running, Stopping, Stopped, Completed, Failed or Abandoned.
                                type: string
                              reason:
                                description: The cause of the wait, failure or stop, in one word.
                                type: string
                              message:
                                description: The cause in a sentence, such as the last line of a traceback.
                                type: string
                              endCode:
                                description: The result as a number, which is not cut to 0-255 as a process's is.
                                format: int64
                                type: integer
                              exitStatus:
                                description: The result as text, which a transition's when matches.
                                type: string
                              execution:
                                description: 'The execution that this describes: 1, and one more with each restart.'
                                format: int64
                                type: integer
                              startTime:
                                description: When it began.
                                format: date-time
                                type: string
                              completionTime:
                                description: When it ended.
                                format: date-time
                                type: string
                              attempts:
                                description: How many attempts this execution has made.
                                format: int64
                                type: integer
                              resumes:
                                description: How many of those attempts resumed after an eviction. They do not count
                                  against retry.limit.
                                format: int64
                                type: integer
                              polls:
                                description: How many of those attempts a poll has answered with another. They do
                                  not count against retry.limit.
                                format: int64
                                type: integer
                              stalledResumes:
                                description: 'Operator bookkeeping: how many attempts in a row were evicted before
                                  committing anything new. Too many fail the step.'
                                format: int64
                                type: integer
                              dueTime:
                                description: 'Operator bookkeeping: when the current attempt became due, or when
                                  its wait came under startTimeoutSeconds.'
                                format: date-time
                                type: string
                              openEnded:
                                description: 'Operator bookkeeping: the attempt has been waiting for something that
                                  startTimeoutSeconds does not limit, such as quota or a node.'
                                type: boolean
                              retryTime:
                                description: When the next retry or poll is due. Until a retry, the other fields
                                  describe the last failure.
                                format: date-time
                                type: string
                              serverWasAway:
                                description: 'Operator bookkeeping: the store server became unreachable while the
                                  attempt had a runner, and has not answered since.'
                                type: boolean
                              podEnding:
                                description: 'Operator bookkeeping: how the pod ended, kept until the store server
                                  can say whether the attempt left a result.'
                                properties:
                                  reason:
                                    description: The cause, in one word.
                                    type: string
                                  message:
                                    description: The cause, in a sentence.
                                    type: string
                                  finished:
                                    description: Whether the step had finished.
                                    type: boolean
                                required:
                                - reason
                                - message
                                type: object
                              unrecorded:
                                description: The work had finished, but its result never reached the store. A restart
                                  is refused unless its skip or from covers the step.
                                type: boolean
                              evictedPods:
                                description: 'Operator bookkeeping: UID prefixes of the pods that were evicted before
                                  they took this attempt. Too many fail the step.'
                                items:
                                  type: string
                                type: array
                              node:
                                description: The node on which the last attempt ran.
                                type: string
                              pod:
                                description: The last attempt's pod, if that is a pool's, or was made for an earlier
                                  step or partition.
                                type: string
                              items:
                                description: Item counts from batchline.process over all attempts, as of the last
                                  attempt that ended.
                                properties:
                                  read:
                                    description: Items taken from the reader.
                                    format: int64
                                    type: integer
                                  written:
                                    description: Items that the writer committed.
                                    format: int64
                                    type: integer
                                  filtered:
                                    description: Items for which the processor returned None.
                                    format: int64
                                    type: integer
                                  skipped:
                                    description: Items in the rejects file.
                                    format: int64
                                    type: integer
                                  committed:
                                    description: Items read up to the last commit.
                                    format: int64
                                    type: integer
                                required:
                                - read
                                - written
                                - filtered
                                - skipped
                                - committed
                                type: object
                              checkpointed:
                                description: Whether there is a checkpoint to resume from.
                                type: boolean
                              usage:
                                description: Peak memory and CPU time, over this execution's attempts and partitions
                                  that have ended.
                                properties:
                                  peakMemoryBytes:
                                    description: The most memory that one attempt held at once.
                                    format: int64
                                    type: integer
                                  memoryLimitBytes:
                                    description: The memory limit that applied to that attempt.
                                    format: int64
                                    type: integer
                                  cpuSeconds:
                                    description: The attempts' CPU time, added up.
                                    type: number
                                  seconds:
                                    description: How long the attempts ran, added up.
                                    type: number
                                  items:
                                    description: How many items they got through, by batchline.process or job.progress.
                                    format: int64
                                    type: integer
                                required:
                                - peakMemoryBytes
                                type: object
                              index:
                                description: The partition's number, from 0.
                                format: int64
                                type: integer
                              item:
                                description: The partition's item, cut to 60 bytes, if its step has values or over.
                                type: string
                            required:
                            - index
                            type: object
                          type: array
                        endCode:
                          description: The worst end code of the completed partitions.
                          format: int64
                          type: integer
                        exitStatus:
                          description: The exit status of the completed partitions if they agree, or else MIXED.
                          type: string
                        items:
                          description: The partitions' item counts, added up.
                          properties:
                            read:
                              description: Items taken from the reader.
                              format: int64
                              type: integer
                            written:
                              description: Items that the writer committed.
                              format: int64
                              type: integer
                            filtered:
                              description: Items for which the processor returned None.
                              format: int64
                              type: integer
                            skipped:
                              description: Items in the rejects file.
                              format: int64
                              type: integer
                            committed:
                              description: Items read up to the last commit.
                              format: int64
                              type: integer
                          required:
                          - read
                          - written
                          - filtered
                          - skipped
                          - committed
                          type: object
                        nodes:
                          description: The first few nodes on which partitions ran.
                          items:
                            type: string
                          type: array
                      required:
                      - count
                      - completed
                      - failed
                      type: object
                    earlierStarts:
                      description: 'Operator bookkeeping: how many earlier executions started the step, for startLimit.'
                      format: int64
                      type: integer
                    accounted:
                      description: 'Operator bookkeeping: [execution, attempt] of the last result recorded here.
                        If the store has a later result, a restart can use that instead of repeating the work.'
                      items:
                        format: int64
                        type: integer
                      type: array
                  required:
                  - name
                  type: object
                type: array
            type: object
            default: {}
