# Generated from operator/batchline_operator/api by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: batchschedules.batchline.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false
    argocd.argoproj.io/compare-options: IgnoreExtraneous
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: batchline.dev
  scope: Namespaced
  names:
    kind: BatchSchedule
    plural: batchschedules
    singular: batchschedule
    shortNames:
    - bs
    categories:
    - batchline
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Schedule
      type: string
      jsonPath: .spec.schedule
    - name: Zone
      type: string
      jsonPath: .spec.timeZone
    - name: Suspend
      type: boolean
      jsonPath: .spec.suspend
    - name: Last
      type: date
      jsonPath: .status.lastTime
    - name: Result
      type: string
      jsonPath: .status.lastRun.phase
    - name: Failed
      type: integer
      jsonPath: .status.failed
    - name: Next
      type: string
      jsonPath: .status.nextTime
    - name: Reason
      type: string
      jsonPath: .status.reason
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.message
      priority: 1
    schema:
      openAPIV3Schema:
        description: A stored job or chain, which starts on time or on demand.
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
            description: What to run, and when.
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
              schedule:
                description: A cron expression of five fields. Without it, only `batchline submit --from` starts
                  a run.
                maxLength: 500
                type: string
              timeZone:
                description: 'The IANA time zone of the schedule, such as Europe/Berlin. Default: UTC.'
                maxLength: 64
                type: string
              calendar:
                description: 'The working days. Default: every day.'
                properties:
                  holidays:
                    description: Countries, regions or markets whose public holidays are closed, such as US, GB-ENG
                      or NYSE.
                    items:
                      maxLength: 64
                      type: string
                    maxItems: 20
                    type: array
                  closed:
                    description: More dates that are closed, such as 2026-12-24.
                    items:
                      format: date
                      pattern: ^(19|2[0-9])[0-9]{2}-[0-9]{2}-[0-9]{2}$
                      type: string
                    maxItems: 1000
                    type: array
                  open:
                    description: Dates that are working days, though they are holidays or weekend days.
                    items:
                      format: date
                      pattern: ^(19|2[0-9])[0-9]{2}-[0-9]{2}-[0-9]{2}$
                      type: string
                    maxItems: 1000
                    type: array
                  weekend:
                    description: 'The days of the week that are closed. Default: [SAT, SUN].'
                    items:
                      enum:
                      - MON
                      - TUE
                      - WED
                      - THU
                      - FRI
                      - SAT
                      - SUN
                      type: string
                    maxItems: 6
                    type: array
                  configMap:
                    description: A ConfigMap with more dates, one to a line, in its keys closed and open.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                type: object
              onClosedDay:
                description: 'For a time on a closed day: Skip it (the default), or run on the working day Before
                  or After.'
                enum:
                - Skip
                - Before
                - After
                type: string
              workday:
                description: 'Fires on this working day of the month: 3 is the third, and -1 the last.'
                format: int64
                maximum: 31
                minimum: -31
                type: integer
              dateOffset:
                description: 'Shifts scheduledDate by so many days, which are working days if there is a calendar.
                  Default: 0.'
                format: int64
                maximum: 366
                minimum: -366
                type: integer
              suspend:
                description: 'Starts no run. Times that pass meanwhile never run, unless overlap is InOrder. Default:
                  false.'
                type: boolean
              overlap:
                description: 'What to do with a time that comes while a run is active: Skip (the default), Wait
                  or Allow. With InOrder, a date also waits until the one before has completed, and no date is dropped.'
                enum:
                - Skip
                - Wait
                - Allow
                - InOrder
                type: string
              catchUp:
                description: 'How many of the latest times that the operator missed still run. Default: 1.'
                format: int64
                maximum: 100
                minimum: 0
                type: integer
              historyLimits:
                description: How many finished runs to keep. Joblogs stay.
                properties:
                  completed:
                    description: 'How many Completed or Abandoned runs to keep. Default: 5.'
                    format: int64
                    maximum: 1000
                    minimum: 0
                    type: integer
                  restartable:
                    description: 'How many Failed or Stopped runs to keep. Deleting one deletes its checkpoints.
                      Default: 100.'
                    format: int64
                    maximum: 1000
                    minimum: 1
                    type: integer
                type: object
              job:
                description: A BatchJob's spec. It also gets the parameters scheduledTime and scheduledDate.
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
                    description: The time of day, such as "06:00", at which a run that has not completed is Late.
                      It goes on.
                    pattern: ^([01]?[0-9]|2[0-3]):[0-5][0-9]$
                    type: string
                  lateAfterSeconds:
                    description: How long after its scheduled time or its start a run that has not completed is
                      Late.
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
                    description: 'How long an attempt may run before it is ended as Failed, Timeout. Default: no
                      limit.'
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
                    description: 'Whether a pod copies work_dir and print_dir, or mounts them. Default: Shared on
                      ReadWriteMany.'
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
                    description: A program and its first arguments, to run instead of a function. No shell is involved.
                    items:
                      maxLength: 32768
                      pattern: ^[^\x00]*$
                      type: string
                      x-kubernetes-validations:
                      - message: $(params...) and the like expand only in args, since here a value could become
                          code; pass it in args, or read a BATCHLINE_* variable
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
                    description: More files to put on the import path. A file in source wins over one of the same
                      name.
                    properties:
                      configMap:
                        description: The name of a ConfigMap in the job's namespace. Each of its keys becomes a
                          file.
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
                    description: 'When to keep a finished step''s pod: Always (the default), OnFailure or Never.
                      Joblogs always stay.'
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
                                x-kubernetes-validations:
                                - message: set exactly one of secretKeyRef, configMapKeyRef, fieldRef and resourceFieldRef
                                  rule: '(has(self.secretKeyRef) ? 1 : 0) + (has(self.configMapKeyRef) ? 1 : 0)
                                    + (has(self.fieldRef) ? 1 : 0) + (has(self.resourceFieldRef) ? 1 : 0) == 1'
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
                          description: 'Whether a pod copies work_dir and print_dir, or mounts them. Default: Shared
                            on ReadWriteMany.'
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
                          description: The Python function to call, as module or module:function. The function defaults
                            to main.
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
                          description: Runs the program again and again, for as long as it ends with a certain exit
                            status.
                          properties:
                            when:
                              description: The exit status that means "not yet", such as NOT_YET or 1. It has no
                                wildcards.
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
                          description: Runs the step as many copies, each with its own checkpoint, retries and joblog.
                          properties:
                            count:
                              description: 'How many copies to run: 0 to 10,000, or a reference to a parameter or
                                an output.'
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
                            rule: '(has(self.count) ? 1 : 0) + (has(self.values) ? 1 : 0) + (has(self.over) ? 1
                              : 0) == 1'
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
                              description: A path, which may have wildcards and references. A relative one is in
                                work_dir. The output is path.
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
                            rule: '(has(self.schedule) ? 1 : 0) + (has(self.until) ? 1 : 0) + (has(self.file) ?
                              1 : 0) + (has(self.approval) ? 1 : 0) == 1'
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
                        rule: '(has(self.run) ? 1 : 0) + (has(self.command) ? 1 : 0) + (has(self.split) ? 1 : 0)
                          + (has(self.wait) ? 1 : 0) == 1'
                      - message: 'poll cannot go with partitions: poll in a step of its own'
                        rule: '!has(self.poll) || !(has(self.partitions))'
                      - message: 'wait cannot go with args or partitions or poll: a wait runs no program of yours'
                        rule: '!has(self.wait) || !(has(self.args) || has(self.partitions) || has(self.poll))'
                      - message: 'wait cannot go with timeoutSeconds: set wait.timeoutSeconds'
                        rule: '!has(self.wait) || !(has(self.timeoutSeconds))'
                      - message: 'split cannot go with args or partitions or poll or retry or timeoutSeconds or
                          rerunIfCompleted or startLimit: set that on the steps of its flows'
                        rule: '!has(self.split) || !(has(self.args) || has(self.partitions) || has(self.poll) ||
                          has(self.retry) || has(self.timeoutSeconds) || has(self.rerunIfCompleted) || has(self.startLimit))'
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
                                description: 'The names in the same list that must complete first. [] starts at
                                  once. Default: the one above.'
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
                                description: 'Where to go if no transition matches: a name in the same list, or
                                  end. Default: the following one.'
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
                                      pattern: ^ *(([<>!]?=|[<>])? *-?[0-9]{1,18}|-?[0-9]{1,18} *- *-?[0-9]{1,18})
                                        *(, *(([<>!]?=|[<>])? *-?[0-9]{1,18}|-?[0-9]{1,18} *- *-?[0-9]{1,18}) *)*$
                                      x-kubernetes-int-or-string: true
                                    next:
                                      description: 'Where to go: a name in the same list, or end. In a list that
                                        uses after, only end or nothing.'
                                      maxLength: 63
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                      type: string
                                    finish:
                                      description: Ends the whole run in this phase. In a list that uses after,
                                        other branches go on first.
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
                                      description: 'Where a restart goes on, with finish: Stopped. Default: what
                                        would have followed.'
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
                                description: 'The image''s Python interpreter. Default: python3, on the image''s
                                  PATH.'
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
                                description: Secrets and ConfigMaps to turn into variables. A step's add to its
                                  job's.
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
                                    description: 'The wait before the first retry. It doubles with each, up to an
                                      hour. Default: 10.'
                                    format: int64
                                    maximum: 86400
                                    minimum: 0
                                    type: integer
                                required:
                                - limit
                                type: object
                              timeoutSeconds:
                                description: 'How long an attempt may run before it is ended as Failed, Timeout.
                                  Default: no limit.'
                                format: int64
                                maximum: 2147483647
                                minimum: 1
                                type: integer
                              startTimeoutSeconds:
                                description: 'How long to wait for an image, Secret or volume before failing as
                                  StartFailed. Default: 600.'
                                format: int64
                                maximum: 2147483647
                                minimum: 1
                                type: integer
                              stopGracePeriodSeconds:
                                description: 'How long a step that is stopped or evicted may go on before it is
                                  killed. Default: 120.'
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
                                description: 'The BatchPool whose runners run the step, in place of a pod of its
                                  own. "" is none. Default: none.'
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
                                description: A program and its first arguments, to run instead of a function. No
                                  shell is involved.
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
                                description: The arguments, as strings. References such as $(params.NAME) expand;
                                  all else arrives as typed.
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
                                    description: The exit status that means "not yet", such as NOT_YET or 1. It
                                      has no wildcards.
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
                                description: Runs the step as many copies, each with its own checkpoint, retries
                                  and joblog.
                                properties:
                                  count:
                                    description: 'How many copies to run: 0 to 10,000, or a reference to a parameter
                                      or an output.'
                                    maximum: 10000
                                    minimum: 0
                                    pattern: ^([0-9]{1,4}|10000|\$\([^()]{1,200}\))$
                                    x-kubernetes-int-or-string: true
                                  values:
                                    description: Runs a copy for each of these strings, which it gets as $(item)
                                      and job.item.
                                    items:
                                      maxLength: 32768
                                      pattern: ^[^\x00]*$
                                      type: string
                                    maxItems: 10000
                                    type: array
                                  over:
                                    description: Runs a copy for each item of the list that this earlier step set
                                      as job.result.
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
                                  rule: '(has(self.count) ? 1 : 0) + (has(self.values) ? 1 : 0) + (has(self.over)
                                    ? 1 : 0) == 1'
                              wait:
                                description: Waits for a file, a time, another schedule or an approval, instead
                                  of running a program.
                                properties:
                                  schedule:
                                    description: A BatchSchedule. The wait ends when its run for the same scheduledDate
                                      has completed.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                  date:
                                    description: 'With schedule: the date of the run to wait for, or a reference.
                                      Default: $(params.scheduledDate).'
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
                                    description: Waits until someone who may approve runs `batchline approve` or
                                      `batchline reject`.
                                    properties:
                                      notSubmitter:
                                        description: 'Whether those who submitted, backfilled or restarted the run
                                          may not approve it. Default: false.'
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
                                    description: A path, which may have wildcards and references. A relative one
                                      is in work_dir. The output is path.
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
                              rule: '(has(self.run) ? 1 : 0) + (has(self.command) ? 1 : 0) + (has(self.split) ?
                                1 : 0) + (has(self.wait) ? 1 : 0) == 1'
                            - message: 'poll cannot go with partitions: poll in a step of its own'
                              rule: '!has(self.poll) || !(has(self.partitions))'
                            - message: 'wait cannot go with args or partitions or poll: a wait runs no program of
                                yours'
                              rule: '!has(self.wait) || !(has(self.args) || has(self.partitions) || has(self.poll))'
                            - message: 'wait cannot go with timeoutSeconds: set wait.timeoutSeconds'
                              rule: '!has(self.wait) || !(has(self.timeoutSeconds))'
                            - message: 'split cannot go with args or partitions or poll or retry or timeoutSeconds
                                or rerunIfCompleted or startLimit: set that on the steps of its flows'
                              rule: '!has(self.split) || !(has(self.args) || has(self.partitions) || has(self.poll)
                                || has(self.retry) || has(self.timeoutSeconds) || has(self.rerunIfCompleted) ||
                                has(self.startLimit))'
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
                                x-kubernetes-validations:
                                - message: set exactly one of secretKeyRef, configMapKeyRef, fieldRef and resourceFieldRef
                                  rule: '(has(self.secretKeyRef) ? 1 : 0) + (has(self.configMapKeyRef) ? 1 : 0)
                                    + (has(self.fieldRef) ? 1 : 0) + (has(self.resourceFieldRef) ? 1 : 0) == 1'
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
                          description: 'Whether a pod copies work_dir and print_dir, or mounts them. Default: Shared
                            on ReadWriteMany.'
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
                          description: The Python function to call, as module or module:function. The function defaults
                            to main.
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
                          description: Runs the program again and again, for as long as it ends with a certain exit
                            status.
                          properties:
                            when:
                              description: The exit status that means "not yet", such as NOT_YET or 1. It has no
                                wildcards.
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
                          description: Runs the step as many copies, each with its own checkpoint, retries and joblog.
                          properties:
                            count:
                              description: 'How many copies to run: 0 to 10,000, or a reference to a parameter or
                                an output.'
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
                            rule: '(has(self.count) ? 1 : 0) + (has(self.values) ? 1 : 0) + (has(self.over) ? 1
                              : 0) == 1'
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
                    description: 'The job''s priority in its queue, and for a pool''s runners. The highest goes
                      first. Default: 0.'
                    format: int64
                    maximum: 2147483647
                    minimum: -2147483648
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: set exactly one of run, command and steps
                  rule: '(has(self.run) ? 1 : 0) + (has(self.command) ? 1 : 0) + (has(self.steps) ? 1 : 0) == 1'
                - message: 'steps cannot go with args or poll: each step has its own'
                  rule: '!has(self.steps) || !(has(self.args) || has(self.poll))'
              chain:
                description: A BatchChain's spec. It also gets the parameters scheduledTime and scheduledDate.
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
                    description: The time of day, such as "06:00", at which a run that has not completed is Late.
                      It goes on.
                    pattern: ^([01]?[0-9]|2[0-3]):[0-5][0-9]$
                    type: string
                  lateAfterSeconds:
                    description: How long after its scheduled time or its start a run that has not completed is
                      Late.
                    format: int64
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  timeZone:
                    description: 'The IANA time zone of dueBy and wait.until. Default: that of its chain or schedule,
                      or else UTC.'
                    maxLength: 64
                    type: string
                  application:
                    description: 'The top folder of its jobs'' joblogs, unless they have their own. Default: the
                      chain''s name.'
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  queue:
                    description: 'The BatchQueue for its jobs outside finally, unless they have their own. Default:
                      none.'
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  priority:
                    description: 'Its jobs'' priority in a queue, unless they have their own. Default: 0.'
                    format: int64
                    maximum: 2147483647
                    minimum: -2147483648
                    type: integer
                  parameters:
                    additionalProperties:
                      maxLength: 32768
                      pattern: ^[^\x00]*$
                      type: string
                    description: Named strings that every job gets. They override a job's own.
                    maxProperties: 100
                    type: object
                    x-kubernetes-validations:
                    - message: a name is up to 63 letters, digits, _ and -, and starts with a letter or _
                      rule: self.all(key, key.matches(r'^[A-Za-z_][A-Za-z0-9_-]{0,62}$'))
                  defaults:
                    description: Settings for all of its jobs, unless they have their own. Variables and source
                      files add up.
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
                              - message: $(params...) and the like expand only in args, since here a value could
                                  become code; pass it in args, or read a BATCHLINE_* variable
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
                                rule: '(has(self.secretKeyRef) ? 1 : 0) + (has(self.configMapKeyRef) ? 1 : 0) +
                                  (has(self.fieldRef) ? 1 : 0) + (has(self.resourceFieldRef) ? 1 : 0) == 1'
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
                        description: 'The BatchPool whose runners run the step, in place of a pod of its own. ""
                          is none. Default: none.'
                        maxLength: 63
                        pattern: ^$|^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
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
                        description: More files to put on the import path. A file in source wins over one of the
                          same name.
                        properties:
                          configMap:
                            description: The name of a ConfigMap in the job's namespace. Each of its keys becomes
                              a file.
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
                        description: 'When to keep a finished step''s pod: Always (the default), OnFailure or Never.
                          Joblogs always stay.'
                        enum:
                        - Always
                        - OnFailure
                        - Never
                        type: string
                      reusePods:
                        description: 'Whether one pod may run several steps or partitions in turn, each in a new
                          process. Default: true.'
                        type: boolean
                    type: object
                  parallelism:
                    description: 'How many of its jobs may be active at once. Default: any number.'
                    format: int64
                    maximum: 100
                    minimum: 1
                    type: integer
                  deadlineSeconds:
                    description: 'How long an execution may take, waiting included. Default: no limit.'
                    format: int64
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  jobs:
                    description: The jobs, in order.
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
                        job:
                          description: A BatchJob's spec.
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
                                    description: 'Whether the notice may quote the application, such as an exception''s
                                      text. Default: false.'
                                    type: boolean
                                required:
                                - to
                                type: object
                              maxItems: 10
                              type: array
                            dueBy:
                              description: The time of day, such as "06:00", at which a run that has not completed
                                is Late. It goes on.
                              pattern: ^([01]?[0-9]|2[0-3]):[0-5][0-9]$
                              type: string
                            lateAfterSeconds:
                              description: How long after its scheduled time or its start a run that has not completed
                                is Late.
                              format: int64
                              maximum: 2147483647
                              minimum: 1
                              type: integer
                            timeZone:
                              description: 'The IANA time zone of dueBy and wait.until. Default: that of its chain
                                or schedule, or else UTC.'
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
                                    x-kubernetes-validations:
                                    - message: set exactly one of secretKeyRef, configMapKeyRef, fieldRef and resourceFieldRef
                                      rule: '(has(self.secretKeyRef) ? 1 : 0) + (has(self.configMapKeyRef) ? 1 :
                                        0) + (has(self.fieldRef) ? 1 : 0) + (has(self.resourceFieldRef) ? 1 : 0)
                                        == 1'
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
                                  description: 'The wait before the first retry. It doubles with each, up to an
                                    hour. Default: 10.'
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
                              description: The arguments, as strings. References such as $(params.NAME) expand;
                                all else arrives as typed.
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
                            source:
                              additionalProperties:
                                type: string
                              description: Files to put on the import path, by relative path.
                              maxProperties: 100
                              type: object
                            sourceFrom:
                              description: More files to put on the import path. A file in source wins over one
                                of the same name.
                              properties:
                                configMap:
                                  description: The name of a ConfigMap in the job's namespace. Each of its keys
                                    becomes a file.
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
                              description: 'When to keep a finished step''s pod: Always (the default), OnFailure
                                or Never. Joblogs always stay.'
                              enum:
                              - Always
                              - OnFailure
                              - Never
                              type: string
                            reusePods:
                              description: 'Whether one pod may run several steps or partitions in turn, each in
                                a new process. Default: true.'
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
                            steps:
                              description: The steps, in order. Without them, run or command is the one step, named
                                main.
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
                                    description: 'The names in the same list that must complete first. [] starts
                                      at once. Default: the one above.'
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
                                    description: 'Where to go if no transition matches: a name in the same list,
                                      or end. Default: the following one.'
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
                                          description: Matches the whole exit status, with * and ? as wildcards.
                                            FAILED catches a failure.
                                          maxLength: 200
                                          minLength: 1
                                          x-kubernetes-int-or-string: true
                                        whenEndCode:
                                          description: 'Matches the end code: 4, 1-7, >=8, or several with commas.'
                                          maxLength: 200
                                          minLength: 1
                                          pattern: ^ *(([<>!]?=|[<>])? *-?[0-9]{1,18}|-?[0-9]{1,18} *- *-?[0-9]{1,18})
                                            *(, *(([<>!]?=|[<>])? *-?[0-9]{1,18}|-?[0-9]{1,18} *- *-?[0-9]{1,18})
                                            *)*$
                                          x-kubernetes-int-or-string: true
                                        next:
                                          description: 'Where to go: a name in the same list, or end. In a list
                                            that uses after, only end or nothing.'
                                          maxLength: 63
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                          type: string
                                        finish:
                                          description: Ends the whole run in this phase. In a list that uses after,
                                            other branches go on first.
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
                                          description: 'Where a restart goes on, with finish: Stopped. Default:
                                            what would have followed.'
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
                                    description: 'The image''s Python interpreter. Default: python3, on the image''s
                                      PATH.'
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
                                                  description: 'The schema version in which fieldPath is written.
                                                    Default: v1.'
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
                                    description: Secrets and ConfigMaps to turn into variables. A step's add to
                                      its job's.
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
                                        description: How many more attempts a failed step or partition gets in one
                                          execution.
                                        format: int64
                                        maximum: 100
                                        minimum: 0
                                        type: integer
                                      backoffSeconds:
                                        description: 'The wait before the first retry. It doubles with each, up
                                          to an hour. Default: 10.'
                                        format: int64
                                        maximum: 86400
                                        minimum: 0
                                        type: integer
                                    required:
                                    - limit
                                    type: object
                                  timeoutSeconds:
                                    description: 'How long an attempt may run before it is ended as Failed, Timeout.
                                      Default: no limit.'
                                    format: int64
                                    maximum: 2147483647
                                    minimum: 1
                                    type: integer
                                  startTimeoutSeconds:
                                    description: 'How long to wait for an image, Secret or volume before failing
                                      as StartFailed. Default: 600.'
                                    format: int64
                                    maximum: 2147483647
                                    minimum: 1
                                    type: integer
                                  stopGracePeriodSeconds:
                                    description: 'How long a step that is stopped or evicted may go on before it
                                      is killed. Default: 120.'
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
                                    description: 'Patterns of the files that a step fetches, if they are Copied.
                                      Default: all.'
                                    items:
                                      maxLength: 1024
                                      minLength: 1
                                      type: string
                                    maxItems: 100
                                    type: array
                                  pool:
                                    description: 'The BatchPool whose runners run the step, in place of a pod of
                                      its own. "" is none. Default: none.'
                                    maxLength: 63
                                    pattern: ^$|^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                  run:
                                    description: The Python function to call, as module or module:function. The
                                      function defaults to main.
                                    maxLength: 253
                                    pattern: ^[\pL_][\pL\pM\pN_-]*(\.[\pL\pN_][\pL\pM\pN_-]*)*(:[\pL_][\pL\pM\pN_-]*(\.[\pL\pN_][\pL\pM\pN_-]*)*)?$
                                    type: string
                                  command:
                                    description: A program and its first arguments, to run instead of a function.
                                      No shell is involved.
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
                                    description: The arguments, as strings. References such as $(params.NAME) expand;
                                      all else arrives as typed.
                                    items:
                                      maxLength: 32768
                                      pattern: ^[^\x00]*$
                                      type: string
                                    maxItems: 1000
                                    type: array
                                  poll:
                                    description: Runs the program again and again, for as long as it ends with a
                                      certain exit status.
                                    properties:
                                      when:
                                        description: The exit status that means "not yet", such as NOT_YET or 1.
                                          It has no wildcards.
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
                                        description: 'How long to go on, before the step ends with the exit status
                                          TIMEOUT. Default: no limit.'
                                        format: int64
                                        maximum: 2147483647
                                        minimum: 1
                                        type: integer
                                    required:
                                    - when
                                    type: object
                                  partitions:
                                    description: Runs the step as many copies, each with its own checkpoint, retries
                                      and joblog.
                                    properties:
                                      count:
                                        description: 'How many copies to run: 0 to 10,000, or a reference to a parameter
                                          or an output.'
                                        maximum: 10000
                                        minimum: 0
                                        pattern: ^([0-9]{1,4}|10000|\$\([^()]{1,200}\))$
                                        x-kubernetes-int-or-string: true
                                      values:
                                        description: Runs a copy for each of these strings, which it gets as $(item)
                                          and job.item.
                                        items:
                                          maxLength: 32768
                                          pattern: ^[^\x00]*$
                                          type: string
                                        maxItems: 10000
                                        type: array
                                      over:
                                        description: Runs a copy for each item of the list that this earlier step
                                          set as job.result.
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
                                      rule: '(has(self.count) ? 1 : 0) + (has(self.values) ? 1 : 0) + (has(self.over)
                                        ? 1 : 0) == 1'
                                  wait:
                                    description: Waits for a file, a time, another schedule or an approval, instead
                                      of running a program.
                                    properties:
                                      schedule:
                                        description: A BatchSchedule. The wait ends when its run for the same scheduledDate
                                          has completed.
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                        type: string
                                      date:
                                        description: 'With schedule: the date of the run to wait for, or a reference.
                                          Default: $(params.scheduledDate).'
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
                                        description: Waits until someone who may approve runs `batchline approve`
                                          or `batchline reject`.
                                        properties:
                                          notSubmitter:
                                            description: 'Whether those who submitted, backfilled or restarted the
                                              run may not approve it. Default: false.'
                                            type: boolean
                                        type: object
                                      timeoutSeconds:
                                        description: 'How long to wait, before the wait ends with the exit status
                                          TIMEOUT. Default: no limit.'
                                        format: int64
                                        maximum: 2147483647
                                        minimum: 1
                                        type: integer
                                      file:
                                        description: A path, which may have wildcards and references. A relative
                                          one is in work_dir. The output is path.
                                        maxLength: 512
                                        minLength: 1
                                        pattern: ^[^\x00]*$
                                        type: string
                                      stableSeconds:
                                        description: 'With file: how long the file must not have changed. Default:
                                          60.'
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
                                  rule: '(has(self.run) ? 1 : 0) + (has(self.command) ? 1 : 0) + (has(self.split)
                                    ? 1 : 0) + (has(self.wait) ? 1 : 0) == 1'
                                - message: 'poll cannot go with partitions: poll in a step of its own'
                                  rule: '!has(self.poll) || !(has(self.partitions))'
                                - message: 'wait cannot go with args or partitions or poll: a wait runs no program
                                    of yours'
                                  rule: '!has(self.wait) || !(has(self.args) || has(self.partitions) || has(self.poll))'
                                - message: 'wait cannot go with timeoutSeconds: set wait.timeoutSeconds'
                                  rule: '!has(self.wait) || !(has(self.timeoutSeconds))'
                                - message: 'split cannot go with args or partitions or poll or retry or timeoutSeconds
                                    or rerunIfCompleted or startLimit: set that on the steps of its flows'
                                  rule: '!has(self.split) || !(has(self.args) || has(self.partitions) || has(self.poll)
                                    || has(self.retry) || has(self.timeoutSeconds) || has(self.rerunIfCompleted)
                                    || has(self.startLimit))'
                              maxItems: 250
                              minItems: 1
                              type: array
                              x-kubernetes-list-map-keys:
                              - name
                              x-kubernetes-list-type: map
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
                                      allOf:
                                      - oneOf:
                                        - required:
                                          - run
                                        - required:
                                          - command
                                        - required:
                                          - split
                                        - required:
                                          - wait
                                      - not:
                                          anyOf:
                                          - required:
                                            - partitions
                                          required:
                                          - poll
                                      - not:
                                          anyOf:
                                          - required:
                                            - args
                                          - required:
                                            - partitions
                                          - required:
                                            - poll
                                          required:
                                          - wait
                                      - not:
                                          anyOf:
                                          - required:
                                            - timeoutSeconds
                                          required:
                                          - wait
                                      - not:
                                          anyOf:
                                          - required:
                                            - args
                                          - required:
                                            - partitions
                                          - required:
                                            - poll
                                          - required:
                                            - retry
                                          - required:
                                            - timeoutSeconds
                                          - required:
                                            - rerunIfCompleted
                                          - required:
                                            - startLimit
                                          required:
                                          - split
                                      properties:
                                        name:
                                          allOf:
                                          - not:
                                              enum:
                                              - end
                                          description: A name that is unique in this resource.
                                          maxLength: 63
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                          type: string
                                        after:
                                          description: 'The names in the same list that must complete first. []
                                            starts at once. Default: the one above.'
                                          items:
                                            maxLength: 63
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                            type: string
                                          maxItems: 250
                                          type: array
                                        split:
                                          description: The flows to run at once. The split ends when all of them
                                            have.
                                          items:
                                            maxLength: 63
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                            type: string
                                          maxItems: 250
                                          minItems: 1
                                          type: array
                                        next:
                                          description: 'Where to go if no transition matches: a name in the same
                                            list, or end. Default: the following one.'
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
                                                description: Matches the whole exit status, with * and ? as wildcards.
                                                  FAILED catches a failure.
                                                maxLength: 200
                                                minLength: 1
                                                x-kubernetes-int-or-string: true
                                              whenEndCode:
                                                description: 'Matches the end code: 4, 1-7, >=8, or several with
                                                  commas.'
                                                maxLength: 200
                                                minLength: 1
                                                pattern: ^ *(([<>!]?=|[<>])? *-?[0-9]{1,18}|-?[0-9]{1,18} *- *-?[0-9]{1,18})
                                                  *(, *(([<>!]?=|[<>])? *-?[0-9]{1,18}|-?[0-9]{1,18} *- *-?[0-9]{1,18})
                                                  *)*$
                                                x-kubernetes-int-or-string: true
                                              next:
                                                description: 'Where to go: a name in the same list, or end. In a
                                                  list that uses after, only end or nothing.'
                                                maxLength: 63
                                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                                type: string
                                              finish:
                                                description: Ends the whole run in this phase. In a list that uses
                                                  after, other branches go on first.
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
                                                description: 'Where a restart goes on, with finish: Stopped. Default:
                                                  what would have followed.'
                                                maxLength: 63
                                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                                type: string
                                            type: object
                                          maxItems: 50
                                          type: array
                                        image:
                                          description: 'Any image with Python 3.10 or later. Default: the chart''s
                                            runner.image.'
                                          maxLength: 512
                                          pattern: ^\S+$
                                          type: string
                                        python:
                                          description: 'The image''s Python interpreter. Default: python3, on the
                                            image''s PATH.'
                                          maxLength: 512
                                          pattern: ^[^\x00]+$
                                          type: string
                                        env:
                                          description: Environment variables, as in a container. A step's add to
                                            its job's.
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
                                                description: 'The value, which arrives as typed: $(OTHER) is not
                                                  expanded.'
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
                                                        description: 'The schema version in which fieldPath is written.
                                                          Default: v1.'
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
                                          description: Secrets and ConfigMaps to turn into variables. A step's add
                                            to its job's.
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
                                              description: The most that the step may use, with the runner's own
                                                few megabytes.
                                              maxProperties: 32
                                              type: object
                                          type: object
                                        nodeSelector:
                                          additionalProperties:
                                            type: string
                                          description: Labels that the node must have. It wins over the chart's
                                            placement.
                                          maxProperties: 50
                                          type: object
                                        serviceAccountName:
                                          description: The pod's service account. Without it, the pod gets no API
                                            token.
                                          maxLength: 253
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                          type: string
                                        podTemplate:
                                          description: 'Merged over the generated pod: the job''s first, then the
                                            step''s.'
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
                                              description: Any part of a pod's spec. The step's container is named
                                                runner.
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
                                          description: 'Runs a failed step again, from its checkpoint. Default:
                                            never.'
                                          properties:
                                            limit:
                                              description: How many more attempts a failed step or partition gets
                                                in one execution.
                                              format: int64
                                              maximum: 100
                                              minimum: 0
                                              type: integer
                                            backoffSeconds:
                                              description: 'The wait before the first retry. It doubles with each,
                                                up to an hour. Default: 10.'
                                              format: int64
                                              maximum: 86400
                                              minimum: 0
                                              type: integer
                                          required:
                                          - limit
                                          type: object
                                        timeoutSeconds:
                                          description: 'How long an attempt may run before it is ended as Failed,
                                            Timeout. Default: no limit.'
                                          format: int64
                                          maximum: 2147483647
                                          minimum: 1
                                          type: integer
                                        startTimeoutSeconds:
                                          description: 'How long to wait for an image, Secret or volume before failing
                                            as StartFailed. Default: 600.'
                                          format: int64
                                          maximum: 2147483647
                                          minimum: 1
                                          type: integer
                                        stopGracePeriodSeconds:
                                          description: 'How long a step that is stopped or evicted may go on before
                                            it is killed. Default: 120.'
                                          format: int64
                                          maximum: 1073741824
                                          minimum: 0
                                          type: integer
                                        workDirMode:
                                          description: 'Whether a pod copies work_dir and print_dir, or mounts them.
                                            Default: Shared on ReadWriteMany.'
                                          enum:
                                          - Copied
                                          - Shared
                                          type: string
                                        workFiles:
                                          description: 'Patterns of the files that a step fetches, if they are Copied.
                                            Default: all.'
                                          items:
                                            maxLength: 1024
                                            minLength: 1
                                            type: string
                                          maxItems: 100
                                          type: array
                                        pool:
                                          description: 'The BatchPool whose runners run the step, in place of a
                                            pod of its own. "" is none. Default: none.'
                                          maxLength: 63
                                          pattern: ^$|^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                          type: string
                                        run:
                                          description: The Python function to call, as module or module:function.
                                            The function defaults to main.
                                          maxLength: 253
                                          pattern: ^[\pL_][\pL\pM\pN_-]*(\.[\pL\pN_][\pL\pM\pN_-]*)*(:[\pL_][\pL\pM\pN_-]*(\.[\pL\pN_][\pL\pM\pN_-]*)*)?$
                                          type: string
                                        command:
                                          description: A program and its first arguments, to run instead of a function.
                                            No shell is involved.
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
                                          description: The arguments, as strings. References such as $(params.NAME)
                                            expand; all else arrives as typed.
                                          items:
                                            maxLength: 32768
                                            pattern: ^[^\x00]*$
                                            type: string
                                          maxItems: 1000
                                          type: array
                                        poll:
                                          description: Runs the program again and again, for as long as it ends
                                            with a certain exit status.
                                          properties:
                                            when:
                                              description: The exit status that means "not yet", such as NOT_YET
                                                or 1. It has no wildcards.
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
                                              description: 'How long to go on, before the step ends with the exit
                                                status TIMEOUT. Default: no limit.'
                                              format: int64
                                              maximum: 2147483647
                                              minimum: 1
                                              type: integer
                                          required:
                                          - when
                                          type: object
                                        partitions:
                                          allOf:
                                          - oneOf:
                                            - required:
                                              - count
                                            - required:
                                              - values
                                            - required:
                                              - over
                                          description: Runs the step as many copies, each with its own checkpoint,
                                            retries and joblog.
                                          properties:
                                            count:
                                              description: 'How many copies to run: 0 to 10,000, or a reference
                                                to a parameter or an output.'
                                              maximum: 10000
                                              minimum: 0
                                              pattern: ^([0-9]{1,4}|10000|\$\([^()]{1,200}\))$
                                              x-kubernetes-int-or-string: true
                                            values:
                                              description: Runs a copy for each of these strings, which it gets
                                                as $(item) and job.item.
                                              items:
                                                maxLength: 32768
                                                pattern: ^[^\x00]*$
                                                type: string
                                              maxItems: 10000
                                              type: array
                                            over:
                                              description: Runs a copy for each item of the list that this earlier
                                                step set as job.result.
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
                                        wait:
                                          allOf:
                                          - oneOf:
                                            - required:
                                              - schedule
                                            - required:
                                              - until
                                            - required:
                                              - file
                                            - required:
                                              - approval
                                          description: Waits for a file, a time, another schedule or an approval,
                                            instead of running a program.
                                          properties:
                                            schedule:
                                              description: A BatchSchedule. The wait ends when its run for the same
                                                scheduledDate has completed.
                                              maxLength: 253
                                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                              type: string
                                            date:
                                              description: 'With schedule: the date of the run to wait for, or a
                                                reference. Default: $(params.scheduledDate).'
                                              maxLength: 256
                                              type: string
                                            until:
                                              description: A time of day, such as "06:00". It counts from the run's
                                                scheduled time, or else from its start.
                                              pattern: ^([01]?[0-9]|2[0-3]):[0-5][0-9]$
                                              type: string
                                            timeZone:
                                              description: 'With until: its IANA time zone. Default: the run''s.'
                                              maxLength: 64
                                              type: string
                                            approval:
                                              description: Waits until someone who may approve runs `batchline approve`
                                                or `batchline reject`.
                                              properties:
                                                notSubmitter:
                                                  description: 'Whether those who submitted, backfilled or restarted
                                                    the run may not approve it. Default: false.'
                                                  type: boolean
                                              type: object
                                            timeoutSeconds:
                                              description: 'How long to wait, before the wait ends with the exit
                                                status TIMEOUT. Default: no limit.'
                                              format: int64
                                              maximum: 2147483647
                                              minimum: 1
                                              type: integer
                                            file:
                                              description: A path, which may have wildcards and references. A relative
                                                one is in work_dir. The output is path.
                                              maxLength: 512
                                              minLength: 1
                                              pattern: ^[^\x00]*$
                                              type: string
                                            stableSeconds:
                                              description: 'With file: how long the file must not have changed.
                                                Default: 60.'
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
                                        rerunIfCompleted:
                                          description: 'Runs the step from its start in every execution. Default:
                                            false.'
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
                              description: Steps that run at the end of every execution, unless it was stopped by
                                force.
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
                                    description: 'The image''s Python interpreter. Default: python3, on the image''s
                                      PATH.'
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
                                                  description: 'The schema version in which fieldPath is written.
                                                    Default: v1.'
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
                                    description: Secrets and ConfigMaps to turn into variables. A step's add to
                                      its job's.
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
                                        description: How many more attempts a failed step or partition gets in one
                                          execution.
                                        format: int64
                                        maximum: 100
                                        minimum: 0
                                        type: integer
                                      backoffSeconds:
                                        description: 'The wait before the first retry. It doubles with each, up
                                          to an hour. Default: 10.'
                                        format: int64
                                        maximum: 86400
                                        minimum: 0
                                        type: integer
                                    required:
                                    - limit
                                    type: object
                                  timeoutSeconds:
                                    description: 'How long an attempt may run before it is ended as Failed, Timeout.
                                      Default: no limit.'
                                    format: int64
                                    maximum: 2147483647
                                    minimum: 1
                                    type: integer
                                  startTimeoutSeconds:
                                    description: 'How long to wait for an image, Secret or volume before failing
                                      as StartFailed. Default: 600.'
                                    format: int64
                                    maximum: 2147483647
                                    minimum: 1
                                    type: integer
                                  stopGracePeriodSeconds:
                                    description: 'How long a step that is stopped or evicted may go on before it
                                      is killed. Default: 120.'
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
                                    description: 'Patterns of the files that a step fetches, if they are Copied.
                                      Default: all.'
                                    items:
                                      maxLength: 1024
                                      minLength: 1
                                      type: string
                                    maxItems: 100
                                    type: array
                                  pool:
                                    description: 'The BatchPool whose runners run the step, in place of a pod of
                                      its own. "" is none. Default: none.'
                                    maxLength: 63
                                    pattern: ^$|^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                  run:
                                    description: The Python function to call, as module or module:function. The
                                      function defaults to main.
                                    maxLength: 253
                                    pattern: ^[\pL_][\pL\pM\pN_-]*(\.[\pL\pN_][\pL\pM\pN_-]*)*(:[\pL_][\pL\pM\pN_-]*(\.[\pL\pN_][\pL\pM\pN_-]*)*)?$
                                    type: string
                                  command:
                                    description: A program and its first arguments, to run instead of a function.
                                      No shell is involved.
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
                                    description: The arguments, as strings. References such as $(params.NAME) expand;
                                      all else arrives as typed.
                                    items:
                                      maxLength: 32768
                                      pattern: ^[^\x00]*$
                                      type: string
                                    maxItems: 1000
                                    type: array
                                  poll:
                                    description: Runs the program again and again, for as long as it ends with a
                                      certain exit status.
                                    properties:
                                      when:
                                        description: The exit status that means "not yet", such as NOT_YET or 1.
                                          It has no wildcards.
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
                                        description: 'How long to go on, before the step ends with the exit status
                                          TIMEOUT. Default: no limit.'
                                        format: int64
                                        maximum: 2147483647
                                        minimum: 1
                                        type: integer
                                    required:
                                    - when
                                    type: object
                                  partitions:
                                    description: Runs the step as many copies, each with its own checkpoint, retries
                                      and joblog.
                                    properties:
                                      count:
                                        description: 'How many copies to run: 0 to 10,000, or a reference to a parameter
                                          or an output.'
                                        maximum: 10000
                                        minimum: 0
                                        pattern: ^([0-9]{1,4}|10000|\$\([^()]{1,200}\))$
                                        x-kubernetes-int-or-string: true
                                      values:
                                        description: Runs a copy for each of these strings, which it gets as $(item)
                                          and job.item.
                                        items:
                                          maxLength: 32768
                                          pattern: ^[^\x00]*$
                                          type: string
                                        maxItems: 10000
                                        type: array
                                      over:
                                        description: Runs a copy for each item of the list that this earlier step
                                          set as job.result.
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
                                      rule: '(has(self.count) ? 1 : 0) + (has(self.values) ? 1 : 0) + (has(self.over)
                                        ? 1 : 0) == 1'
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
                              description: 'The BatchQueue in which each execution waits for its turn. Default:
                                none.'
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                            priority:
                              description: 'The job''s priority in its queue, and for a pool''s runners. The highest
                                goes first. Default: 0.'
                              format: int64
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of run, command and steps
                            rule: '(has(self.run) ? 1 : 0) + (has(self.command) ? 1 : 0) + (has(self.steps) ? 1
                              : 0) == 1'
                          - message: 'steps cannot go with args or poll: each step has its own'
                            rule: '!has(self.steps) || !(has(self.args) || has(self.poll))'
                        jobFrom:
                          description: The name of a BatchSchedule, to run the job that it stores when the chain's
                            execution begins.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        parameters:
                          additionalProperties:
                            maxLength: 32768
                            pattern: ^[^\x00]*$
                            type: string
                          description: 'With jobFrom: parameters that override the stored job''s. References expand
                            in them.'
                          maxProperties: 100
                          type: object
                        wait:
                          description: Waits for a time, another schedule or an approval, instead of running a job.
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
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of schedule, until and approval
                            rule: '(has(self.schedule) ? 1 : 0) + (has(self.until) ? 1 : 0) + (has(self.approval)
                              ? 1 : 0) == 1'
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of job, jobFrom, split and wait
                        rule: '(has(self.job) ? 1 : 0) + (has(self.jobFrom) ? 1 : 0) + (has(self.split) ? 1 : 0)
                          + (has(self.wait) ? 1 : 0) == 1'
                      - fieldPath: .parameters
                        message: goes only with `jobFrom`; a `job` has its own
                        rule: '!has(self.parameters) || has(self.jobFrom)'
                    maxItems: 100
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
                    description: Lists of jobs, for splits to run at once.
                    items:
                      properties:
                        name:
                          description: The name by which a split refers to this flow.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        jobs:
                          description: The flow's jobs, in order.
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
                                description: 'The names in the same list that must complete first. [] starts at
                                  once. Default: the one above.'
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
                                description: 'Where to go if no transition matches: a name in the same list, or
                                  end. Default: the following one.'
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
                                      pattern: ^ *(([<>!]?=|[<>])? *-?[0-9]{1,18}|-?[0-9]{1,18} *- *-?[0-9]{1,18})
                                        *(, *(([<>!]?=|[<>])? *-?[0-9]{1,18}|-?[0-9]{1,18} *- *-?[0-9]{1,18}) *)*$
                                      x-kubernetes-int-or-string: true
                                    next:
                                      description: 'Where to go: a name in the same list, or end. In a list that
                                        uses after, only end or nothing.'
                                      maxLength: 63
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                      type: string
                                    finish:
                                      description: Ends the whole run in this phase. In a list that uses after,
                                        other branches go on first.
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
                                      description: 'Where a restart goes on, with finish: Stopped. Default: what
                                        would have followed.'
                                      maxLength: 63
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                      type: string
                                  type: object
                                maxItems: 50
                                type: array
                              job:
                                properties:
                                  notify:
                                    items:
                                      properties:
                                        to:
                                          maxLength: 253
                                          pattern: ^[A-Za-z0-9_-][A-Za-z0-9._-]*$
                                          type: string
                                        events:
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
                                          type: boolean
                                      required:
                                      - to
                                      type: object
                                    maxItems: 10
                                    type: array
                                  dueBy:
                                    pattern: ^([01]?[0-9]|2[0-3]):[0-5][0-9]$
                                    type: string
                                  lateAfterSeconds:
                                    format: int64
                                    maximum: 2147483647
                                    minimum: 1
                                    type: integer
                                  timeZone:
                                    maxLength: 64
                                    type: string
                                  image:
                                    maxLength: 512
                                    pattern: ^\S+$
                                    type: string
                                  python:
                                    maxLength: 512
                                    pattern: ^[^\x00]+$
                                    type: string
                                  env:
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
                                          maxLength: 253
                                          pattern: ^[ -<>-~]+$
                                          type: string
                                        value:
                                          allOf:
                                          - not:
                                              pattern: \$\(params\.|\$\(steps\.|\$\(jobs\.|\$\(job\.|\$\(partition\)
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
                                          properties:
                                            secretKeyRef:
                                              properties:
                                                name:
                                                  maxLength: 253
                                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                                  type: string
                                                optional:
                                                  type: boolean
                                                key:
                                                  maxLength: 253
                                                  minLength: 1
                                                  type: string
                                              required:
                                              - name
                                              - key
                                              type: object
                                            configMapKeyRef:
                                              properties:
                                                name:
                                                  maxLength: 253
                                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                                  type: string
                                                optional:
                                                  type: boolean
                                                key:
                                                  maxLength: 253
                                                  minLength: 1
                                                  type: string
                                              required:
                                              - name
                                              - key
                                              type: object
                                            fieldRef:
                                              properties:
                                                apiVersion:
                                                  maxLength: 63
                                                  type: string
                                                fieldPath:
                                                  maxLength: 512
                                                  minLength: 1
                                                  type: string
                                              required:
                                              - fieldPath
                                              type: object
                                            resourceFieldRef:
                                              properties:
                                                containerName:
                                                  maxLength: 63
                                                  type: string
                                                resource:
                                                  maxLength: 253
                                                  minLength: 1
                                                  type: string
                                                divisor:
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
                                    items:
                                      allOf:
                                      - oneOf:
                                        - required:
                                          - secretRef
                                        - required:
                                          - configMapRef
                                      properties:
                                        prefix:
                                          maxLength: 253
                                          pattern: ^[ -<>-~]*$
                                          type: string
                                        secretRef:
                                          properties:
                                            name:
                                              maxLength: 253
                                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                              type: string
                                            optional:
                                              type: boolean
                                          required:
                                          - name
                                          type: object
                                        configMapRef:
                                          properties:
                                            name:
                                              maxLength: 253
                                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                              type: string
                                            optional:
                                              type: boolean
                                          required:
                                          - name
                                          type: object
                                      type: object
                                    maxItems: 50
                                    type: array
                                  resources:
                                    properties:
                                      requests:
                                        additionalProperties:
                                          maxItems: 0
                                          maxProperties: 0
                                          minimum: 0
                                          pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                                          x-kubernetes-preserve-unknown-fields: true
                                        maxProperties: 32
                                        type: object
                                      limits:
                                        additionalProperties:
                                          maxItems: 0
                                          maxProperties: 0
                                          minimum: 0
                                          pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                                          x-kubernetes-preserve-unknown-fields: true
                                        maxProperties: 32
                                        type: object
                                    type: object
                                  nodeSelector:
                                    additionalProperties:
                                      type: string
                                    maxProperties: 50
                                    type: object
                                  serviceAccountName:
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                  podTemplate:
                                    properties:
                                      metadata:
                                        properties:
                                          labels:
                                            additionalProperties:
                                              type: string
                                            type: object
                                          annotations:
                                            additionalProperties:
                                              type: string
                                            type: object
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                      spec:
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  successCodes:
                                    items:
                                      format: int64
                                      maximum: 2147483647
                                      minimum: -2147483648
                                      type: integer
                                    maxItems: 256
                                    minItems: 1
                                    type: array
                                  retry:
                                    properties:
                                      limit:
                                        format: int64
                                        maximum: 100
                                        minimum: 0
                                        type: integer
                                      backoffSeconds:
                                        format: int64
                                        maximum: 86400
                                        minimum: 0
                                        type: integer
                                    required:
                                    - limit
                                    type: object
                                  timeoutSeconds:
                                    format: int64
                                    maximum: 2147483647
                                    minimum: 1
                                    type: integer
                                  startTimeoutSeconds:
                                    format: int64
                                    maximum: 2147483647
                                    minimum: 1
                                    type: integer
                                  stopGracePeriodSeconds:
                                    format: int64
                                    maximum: 1073741824
                                    minimum: 0
                                    type: integer
                                  workDirMode:
                                    enum:
                                    - Copied
                                    - Shared
                                    type: string
                                  workFiles:
                                    items:
                                      maxLength: 1024
                                      minLength: 1
                                      type: string
                                    maxItems: 100
                                    type: array
                                  pool:
                                    maxLength: 63
                                    pattern: ^$|^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                  run:
                                    maxLength: 253
                                    pattern: ^[\pL_][\pL\pM\pN_-]*(\.[\pL\pN_][\pL\pM\pN_-]*)*(:[\pL_][\pL\pM\pN_-]*(\.[\pL\pN_][\pL\pM\pN_-]*)*)?$
                                    type: string
                                  command:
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
                                    items:
                                      maxLength: 32768
                                      pattern: ^[^\x00]*$
                                      type: string
                                    maxItems: 1000
                                    type: array
                                  poll:
                                    properties:
                                      when:
                                        maxLength: 200
                                        minLength: 1
                                        x-kubernetes-int-or-string: true
                                      everySeconds:
                                        format: int64
                                        maximum: 2147483647
                                        minimum: 1
                                        type: integer
                                      timeoutSeconds:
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
                                    maxProperties: 100
                                    type: object
                                  sourceFrom:
                                    properties:
                                      configMap:
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                        type: string
                                    required:
                                    - configMap
                                    type: object
                                  restartable:
                                    type: boolean
                                  deadlineSeconds:
                                    format: int64
                                    maximum: 2147483647
                                    minimum: 1
                                    type: integer
                                  podRetention:
                                    enum:
                                    - Always
                                    - OnFailure
                                    - Never
                                    type: string
                                  reusePods:
                                    type: boolean
                                  application:
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                  parameters:
                                    additionalProperties:
                                      maxLength: 32768
                                      pattern: ^[^\x00]*$
                                      type: string
                                    maxProperties: 100
                                    type: object
                                  steps:
                                    items:
                                      allOf:
                                      - oneOf:
                                        - required:
                                          - run
                                        - required:
                                          - command
                                        - required:
                                          - split
                                        - required:
                                          - wait
                                      - not:
                                          anyOf:
                                          - required:
                                            - partitions
                                          required:
                                          - poll
                                      - not:
                                          anyOf:
                                          - required:
                                            - args
                                          - required:
                                            - partitions
                                          - required:
                                            - poll
                                          required:
                                          - wait
                                      - not:
                                          anyOf:
                                          - required:
                                            - timeoutSeconds
                                          required:
                                          - wait
                                      - not:
                                          anyOf:
                                          - required:
                                            - args
                                          - required:
                                            - partitions
                                          - required:
                                            - poll
                                          - required:
                                            - retry
                                          - required:
                                            - timeoutSeconds
                                          - required:
                                            - rerunIfCompleted
                                          - required:
                                            - startLimit
                                          required:
                                          - split
                                      properties:
                                        name:
                                          allOf:
                                          - not:
                                              enum:
                                              - end
                                          maxLength: 63
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                          type: string
                                        after:
                                          items:
                                            maxLength: 63
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                            type: string
                                          maxItems: 250
                                          type: array
                                        split:
                                          items:
                                            maxLength: 63
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                            type: string
                                          maxItems: 250
                                          minItems: 1
                                          type: array
                                        next:
                                          maxLength: 63
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                          type: string
                                        transitions:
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
                                                maxLength: 200
                                                minLength: 1
                                                x-kubernetes-int-or-string: true
                                              whenEndCode:
                                                maxLength: 200
                                                minLength: 1
                                                pattern: ^ *(([<>!]?=|[<>])? *-?[0-9]{1,18}|-?[0-9]{1,18} *- *-?[0-9]{1,18})
                                                  *(, *(([<>!]?=|[<>])? *-?[0-9]{1,18}|-?[0-9]{1,18} *- *-?[0-9]{1,18})
                                                  *)*$
                                                x-kubernetes-int-or-string: true
                                              next:
                                                maxLength: 63
                                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                                type: string
                                              finish:
                                                enum:
                                                - Completed
                                                - Failed
                                                - Stopped
                                                type: string
                                              exitStatus:
                                                maxLength: 200
                                                minLength: 1
                                                type: string
                                              restartAt:
                                                maxLength: 63
                                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                                type: string
                                            type: object
                                          maxItems: 50
                                          type: array
                                        image:
                                          maxLength: 512
                                          pattern: ^\S+$
                                          type: string
                                        python:
                                          maxLength: 512
                                          pattern: ^[^\x00]+$
                                          type: string
                                        env:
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
                                                maxLength: 253
                                                pattern: ^[ -<>-~]+$
                                                type: string
                                              value:
                                                allOf:
                                                - not:
                                                    pattern: \$\(params\.|\$\(steps\.|\$\(jobs\.|\$\(job\.|\$\(partition\)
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
                                                properties:
                                                  secretKeyRef:
                                                    properties:
                                                      name:
                                                        maxLength: 253
                                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                                        type: string
                                                      optional:
                                                        type: boolean
                                                      key:
                                                        maxLength: 253
                                                        minLength: 1
                                                        type: string
                                                    required:
                                                    - name
                                                    - key
                                                    type: object
                                                  configMapKeyRef:
                                                    properties:
                                                      name:
                                                        maxLength: 253
                                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                                        type: string
                                                      optional:
                                                        type: boolean
                                                      key:
                                                        maxLength: 253
                                                        minLength: 1
                                                        type: string
                                                    required:
                                                    - name
                                                    - key
                                                    type: object
                                                  fieldRef:
                                                    properties:
                                                      apiVersion:
                                                        maxLength: 63
                                                        type: string
                                                      fieldPath:
                                                        maxLength: 512
                                                        minLength: 1
                                                        type: string
                                                    required:
                                                    - fieldPath
                                                    type: object
                                                  resourceFieldRef:
                                                    properties:
                                                      containerName:
                                                        maxLength: 63
                                                        type: string
                                                      resource:
                                                        maxLength: 253
                                                        minLength: 1
                                                        type: string
                                                      divisor:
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
                                          items:
                                            allOf:
                                            - oneOf:
                                              - required:
                                                - secretRef
                                              - required:
                                                - configMapRef
                                            properties:
                                              prefix:
                                                maxLength: 253
                                                pattern: ^[ -<>-~]*$
                                                type: string
                                              secretRef:
                                                properties:
                                                  name:
                                                    maxLength: 253
                                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                                    type: string
                                                  optional:
                                                    type: boolean
                                                required:
                                                - name
                                                type: object
                                              configMapRef:
                                                properties:
                                                  name:
                                                    maxLength: 253
                                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                                    type: string
                                                  optional:
                                                    type: boolean
                                                required:
                                                - name
                                                type: object
                                            type: object
                                          maxItems: 50
                                          type: array
                                        resources:
                                          properties:
                                            requests:
                                              additionalProperties:
                                                maxItems: 0
                                                maxProperties: 0
                                                minimum: 0
                                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                                                x-kubernetes-preserve-unknown-fields: true
                                              maxProperties: 32
                                              type: object
                                            limits:
                                              additionalProperties:
                                                maxItems: 0
                                                maxProperties: 0
                                                minimum: 0
                                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                                                x-kubernetes-preserve-unknown-fields: true
                                              maxProperties: 32
                                              type: object
                                          type: object
                                        nodeSelector:
                                          additionalProperties:
                                            type: string
                                          maxProperties: 50
                                          type: object
                                        serviceAccountName:
                                          maxLength: 253
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                          type: string
                                        podTemplate:
                                          properties:
                                            metadata:
                                              properties:
                                                labels:
                                                  additionalProperties:
                                                    type: string
                                                  type: object
                                                annotations:
                                                  additionalProperties:
                                                    type: string
                                                  type: object
                                              type: object
                                              x-kubernetes-preserve-unknown-fields: true
                                            spec:
                                              type: object
                                              x-kubernetes-preserve-unknown-fields: true
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                        successCodes:
                                          items:
                                            format: int64
                                            maximum: 2147483647
                                            minimum: -2147483648
                                            type: integer
                                          maxItems: 256
                                          minItems: 1
                                          type: array
                                        retry:
                                          properties:
                                            limit:
                                              format: int64
                                              maximum: 100
                                              minimum: 0
                                              type: integer
                                            backoffSeconds:
                                              format: int64
                                              maximum: 86400
                                              minimum: 0
                                              type: integer
                                          required:
                                          - limit
                                          type: object
                                        timeoutSeconds:
                                          format: int64
                                          maximum: 2147483647
                                          minimum: 1
                                          type: integer
                                        startTimeoutSeconds:
                                          format: int64
                                          maximum: 2147483647
                                          minimum: 1
                                          type: integer
                                        stopGracePeriodSeconds:
                                          format: int64
                                          maximum: 1073741824
                                          minimum: 0
                                          type: integer
                                        workDirMode:
                                          enum:
                                          - Copied
                                          - Shared
                                          type: string
                                        workFiles:
                                          items:
                                            maxLength: 1024
                                            minLength: 1
                                            type: string
                                          maxItems: 100
                                          type: array
                                        pool:
                                          maxLength: 63
                                          pattern: ^$|^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                          type: string
                                        run:
                                          maxLength: 253
                                          pattern: ^[\pL_][\pL\pM\pN_-]*(\.[\pL\pN_][\pL\pM\pN_-]*)*(:[\pL_][\pL\pM\pN_-]*(\.[\pL\pN_][\pL\pM\pN_-]*)*)?$
                                          type: string
                                        command:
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
                                          items:
                                            maxLength: 32768
                                            pattern: ^[^\x00]*$
                                            type: string
                                          maxItems: 1000
                                          type: array
                                        poll:
                                          properties:
                                            when:
                                              maxLength: 200
                                              minLength: 1
                                              x-kubernetes-int-or-string: true
                                            everySeconds:
                                              format: int64
                                              maximum: 2147483647
                                              minimum: 1
                                              type: integer
                                            timeoutSeconds:
                                              format: int64
                                              maximum: 2147483647
                                              minimum: 1
                                              type: integer
                                          required:
                                          - when
                                          type: object
                                        partitions:
                                          allOf:
                                          - oneOf:
                                            - required:
                                              - count
                                            - required:
                                              - values
                                            - required:
                                              - over
                                          properties:
                                            count:
                                              maximum: 10000
                                              minimum: 0
                                              pattern: ^([0-9]{1,4}|10000|\$\([^()]{1,200}\))$
                                              x-kubernetes-int-or-string: true
                                            values:
                                              items:
                                                maxLength: 32768
                                                pattern: ^[^\x00]*$
                                                type: string
                                              maxItems: 10000
                                              type: array
                                            over:
                                              maxLength: 63
                                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                              type: string
                                            parallelism:
                                              format: int64
                                              maximum: 250
                                              minimum: 1
                                              type: integer
                                          type: object
                                        wait:
                                          allOf:
                                          - oneOf:
                                            - required:
                                              - schedule
                                            - required:
                                              - until
                                            - required:
                                              - file
                                            - required:
                                              - approval
                                          properties:
                                            schedule:
                                              maxLength: 253
                                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                              type: string
                                            date:
                                              maxLength: 256
                                              type: string
                                            until:
                                              pattern: ^([01]?[0-9]|2[0-3]):[0-5][0-9]$
                                              type: string
                                            timeZone:
                                              maxLength: 64
                                              type: string
                                            approval:
                                              properties:
                                                notSubmitter:
                                                  type: boolean
                                              type: object
                                            timeoutSeconds:
                                              format: int64
                                              maximum: 2147483647
                                              minimum: 1
                                              type: integer
                                            file:
                                              maxLength: 512
                                              minLength: 1
                                              pattern: ^[^\x00]*$
                                              type: string
                                            stableSeconds:
                                              format: int64
                                              maximum: 86400
                                              minimum: 0
                                              type: integer
                                            everySeconds:
                                              format: int64
                                              maximum: 2147483647
                                              minimum: 1
                                              type: integer
                                          type: object
                                        rerunIfCompleted:
                                          type: boolean
                                        startLimit:
                                          format: int64
                                          maximum: 2147483647
                                          minimum: 1
                                          type: integer
                                      required:
                                      - name
                                      type: object
                                    maxItems: 250
                                    minItems: 1
                                    type: array
                                    x-kubernetes-list-map-keys:
                                    - name
                                    x-kubernetes-list-type: map
                                  flows:
                                    items:
                                      properties:
                                        name:
                                          maxLength: 63
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                          type: string
                                        steps:
                                          items:
                                            allOf:
                                            - oneOf:
                                              - required:
                                                - run
                                              - required:
                                                - command
                                              - required:
                                                - split
                                              - required:
                                                - wait
                                            - not:
                                                anyOf:
                                                - required:
                                                  - partitions
                                                required:
                                                - poll
                                            - not:
                                                anyOf:
                                                - required:
                                                  - args
                                                - required:
                                                  - partitions
                                                - required:
                                                  - poll
                                                required:
                                                - wait
                                            - not:
                                                anyOf:
                                                - required:
                                                  - timeoutSeconds
                                                required:
                                                - wait
                                            - not:
                                                anyOf:
                                                - required:
                                                  - args
                                                - required:
                                                  - partitions
                                                - required:
                                                  - poll
                                                - required:
                                                  - retry
                                                - required:
                                                  - timeoutSeconds
                                                - required:
                                                  - rerunIfCompleted
                                                - required:
                                                  - startLimit
                                                required:
                                                - split
                                            properties:
                                              name:
                                                allOf:
                                                - not:
                                                    enum:
                                                    - end
                                                maxLength: 63
                                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                                type: string
                                              after:
                                                items:
                                                  maxLength: 63
                                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                                  type: string
                                                maxItems: 250
                                                type: array
                                              split:
                                                items:
                                                  maxLength: 63
                                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                                  type: string
                                                maxItems: 250
                                                minItems: 1
                                                type: array
                                              next:
                                                maxLength: 63
                                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                                type: string
                                              transitions:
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
                                                      maxLength: 200
                                                      minLength: 1
                                                      x-kubernetes-int-or-string: true
                                                    whenEndCode:
                                                      maxLength: 200
                                                      minLength: 1
                                                      pattern: ^ *(([<>!]?=|[<>])? *-?[0-9]{1,18}|-?[0-9]{1,18}
                                                        *- *-?[0-9]{1,18}) *(, *(([<>!]?=|[<>])? *-?[0-9]{1,18}|-?[0-9]{1,18}
                                                        *- *-?[0-9]{1,18}) *)*$
                                                      x-kubernetes-int-or-string: true
                                                    next:
                                                      maxLength: 63
                                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                                      type: string
                                                    finish:
                                                      enum:
                                                      - Completed
                                                      - Failed
                                                      - Stopped
                                                      type: string
                                                    exitStatus:
                                                      maxLength: 200
                                                      minLength: 1
                                                      type: string
                                                    restartAt:
                                                      maxLength: 63
                                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                                      type: string
                                                  type: object
                                                maxItems: 50
                                                type: array
                                              image:
                                                maxLength: 512
                                                pattern: ^\S+$
                                                type: string
                                              python:
                                                maxLength: 512
                                                pattern: ^[^\x00]+$
                                                type: string
                                              env:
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
                                                      maxLength: 253
                                                      pattern: ^[ -<>-~]+$
                                                      type: string
                                                    value:
                                                      allOf:
                                                      - not:
                                                          pattern: \$\(params\.|\$\(steps\.|\$\(jobs\.|\$\(job\.|\$\(partition\)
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
                                                      properties:
                                                        secretKeyRef:
                                                          properties:
                                                            name:
                                                              maxLength: 253
                                                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                                              type: string
                                                            optional:
                                                              type: boolean
                                                            key:
                                                              maxLength: 253
                                                              minLength: 1
                                                              type: string
                                                          required:
                                                          - name
                                                          - key
                                                          type: object
                                                        configMapKeyRef:
                                                          properties:
                                                            name:
                                                              maxLength: 253
                                                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                                              type: string
                                                            optional:
                                                              type: boolean
                                                            key:
                                                              maxLength: 253
                                                              minLength: 1
                                                              type: string
                                                          required:
                                                          - name
                                                          - key
                                                          type: object
                                                        fieldRef:
                                                          properties:
                                                            apiVersion:
                                                              maxLength: 63
                                                              type: string
                                                            fieldPath:
                                                              maxLength: 512
                                                              minLength: 1
                                                              type: string
                                                          required:
                                                          - fieldPath
                                                          type: object
                                                        resourceFieldRef:
                                                          properties:
                                                            containerName:
                                                              maxLength: 63
                                                              type: string
                                                            resource:
                                                              maxLength: 253
                                                              minLength: 1
                                                              type: string
                                                            divisor:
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
                                                items:
                                                  allOf:
                                                  - oneOf:
                                                    - required:
                                                      - secretRef
                                                    - required:
                                                      - configMapRef
                                                  properties:
                                                    prefix:
                                                      maxLength: 253
                                                      pattern: ^[ -<>-~]*$
                                                      type: string
                                                    secretRef:
                                                      properties:
                                                        name:
                                                          maxLength: 253
                                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                                          type: string
                                                        optional:
                                                          type: boolean
                                                      required:
                                                      - name
                                                      type: object
                                                    configMapRef:
                                                      properties:
                                                        name:
                                                          maxLength: 253
                                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                                          type: string
                                                        optional:
                                                          type: boolean
                                                      required:
                                                      - name
                                                      type: object
                                                  type: object
                                                maxItems: 50
                                                type: array
                                              resources:
                                                properties:
                                                  requests:
                                                    additionalProperties:
                                                      maxItems: 0
                                                      maxProperties: 0
                                                      minimum: 0
                                                      pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                                                      x-kubernetes-preserve-unknown-fields: true
                                                    maxProperties: 32
                                                    type: object
                                                  limits:
                                                    additionalProperties:
                                                      maxItems: 0
                                                      maxProperties: 0
                                                      minimum: 0
                                                      pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                                                      x-kubernetes-preserve-unknown-fields: true
                                                    maxProperties: 32
                                                    type: object
                                                type: object
                                              nodeSelector:
                                                additionalProperties:
                                                  type: string
                                                maxProperties: 50
                                                type: object
                                              serviceAccountName:
                                                maxLength: 253
                                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                                type: string
                                              podTemplate:
                                                properties:
                                                  metadata:
                                                    properties:
                                                      labels:
                                                        additionalProperties:
                                                          type: string
                                                        type: object
                                                      annotations:
                                                        additionalProperties:
                                                          type: string
                                                        type: object
                                                    type: object
                                                    x-kubernetes-preserve-unknown-fields: true
                                                  spec:
                                                    type: object
                                                    x-kubernetes-preserve-unknown-fields: true
                                                type: object
                                                x-kubernetes-preserve-unknown-fields: true
                                              successCodes:
                                                items:
                                                  format: int64
                                                  maximum: 2147483647
                                                  minimum: -2147483648
                                                  type: integer
                                                maxItems: 256
                                                minItems: 1
                                                type: array
                                              retry:
                                                properties:
                                                  limit:
                                                    format: int64
                                                    maximum: 100
                                                    minimum: 0
                                                    type: integer
                                                  backoffSeconds:
                                                    format: int64
                                                    maximum: 86400
                                                    minimum: 0
                                                    type: integer
                                                required:
                                                - limit
                                                type: object
                                              timeoutSeconds:
                                                format: int64
                                                maximum: 2147483647
                                                minimum: 1
                                                type: integer
                                              startTimeoutSeconds:
                                                format: int64
                                                maximum: 2147483647
                                                minimum: 1
                                                type: integer
                                              stopGracePeriodSeconds:
                                                format: int64
                                                maximum: 1073741824
                                                minimum: 0
                                                type: integer
                                              workDirMode:
                                                enum:
                                                - Copied
                                                - Shared
                                                type: string
                                              workFiles:
                                                items:
                                                  maxLength: 1024
                                                  minLength: 1
                                                  type: string
                                                maxItems: 100
                                                type: array
                                              pool:
                                                maxLength: 63
                                                pattern: ^$|^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                                type: string
                                              run:
                                                maxLength: 253
                                                pattern: ^[\pL_][\pL\pM\pN_-]*(\.[\pL\pN_][\pL\pM\pN_-]*)*(:[\pL_][\pL\pM\pN_-]*(\.[\pL\pN_][\pL\pM\pN_-]*)*)?$
                                                type: string
                                              command:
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
                                                items:
                                                  maxLength: 32768
                                                  pattern: ^[^\x00]*$
                                                  type: string
                                                maxItems: 1000
                                                type: array
                                              poll:
                                                properties:
                                                  when:
                                                    maxLength: 200
                                                    minLength: 1
                                                    x-kubernetes-int-or-string: true
                                                  everySeconds:
                                                    format: int64
                                                    maximum: 2147483647
                                                    minimum: 1
                                                    type: integer
                                                  timeoutSeconds:
                                                    format: int64
                                                    maximum: 2147483647
                                                    minimum: 1
                                                    type: integer
                                                required:
                                                - when
                                                type: object
                                              partitions:
                                                allOf:
                                                - oneOf:
                                                  - required:
                                                    - count
                                                  - required:
                                                    - values
                                                  - required:
                                                    - over
                                                properties:
                                                  count:
                                                    maximum: 10000
                                                    minimum: 0
                                                    pattern: ^([0-9]{1,4}|10000|\$\([^()]{1,200}\))$
                                                    x-kubernetes-int-or-string: true
                                                  values:
                                                    items:
                                                      maxLength: 32768
                                                      pattern: ^[^\x00]*$
                                                      type: string
                                                    maxItems: 10000
                                                    type: array
                                                  over:
                                                    maxLength: 63
                                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                                    type: string
                                                  parallelism:
                                                    format: int64
                                                    maximum: 250
                                                    minimum: 1
                                                    type: integer
                                                type: object
                                              wait:
                                                allOf:
                                                - oneOf:
                                                  - required:
                                                    - schedule
                                                  - required:
                                                    - until
                                                  - required:
                                                    - file
                                                  - required:
                                                    - approval
                                                properties:
                                                  schedule:
                                                    maxLength: 253
                                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                                    type: string
                                                  date:
                                                    maxLength: 256
                                                    type: string
                                                  until:
                                                    pattern: ^([01]?[0-9]|2[0-3]):[0-5][0-9]$
                                                    type: string
                                                  timeZone:
                                                    maxLength: 64
                                                    type: string
                                                  approval:
                                                    properties:
                                                      notSubmitter:
                                                        type: boolean
                                                    type: object
                                                  timeoutSeconds:
                                                    format: int64
                                                    maximum: 2147483647
                                                    minimum: 1
                                                    type: integer
                                                  file:
                                                    maxLength: 512
                                                    minLength: 1
                                                    pattern: ^[^\x00]*$
                                                    type: string
                                                  stableSeconds:
                                                    format: int64
                                                    maximum: 86400
                                                    minimum: 0
                                                    type: integer
                                                  everySeconds:
                                                    format: int64
                                                    maximum: 2147483647
                                                    minimum: 1
                                                    type: integer
                                                type: object
                                              rerunIfCompleted:
                                                type: boolean
                                              startLimit:
                                                format: int64
                                                maximum: 2147483647
                                                minimum: 1
                                                type: integer
                                            required:
                                            - name
                                            type: object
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
                                    items:
                                      allOf:
                                      - oneOf:
                                        - required:
                                          - run
                                        - required:
                                          - command
                                      - not:
                                          anyOf:
                                          - required:
                                            - partitions
                                          required:
                                          - poll
                                      properties:
                                        name:
                                          allOf:
                                          - not:
                                              enum:
                                              - end
                                          maxLength: 63
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                          type: string
                                        image:
                                          maxLength: 512
                                          pattern: ^\S+$
                                          type: string
                                        python:
                                          maxLength: 512
                                          pattern: ^[^\x00]+$
                                          type: string
                                        env:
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
                                                maxLength: 253
                                                pattern: ^[ -<>-~]+$
                                                type: string
                                              value:
                                                allOf:
                                                - not:
                                                    pattern: \$\(params\.|\$\(steps\.|\$\(jobs\.|\$\(job\.|\$\(partition\)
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
                                                properties:
                                                  secretKeyRef:
                                                    properties:
                                                      name:
                                                        maxLength: 253
                                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                                        type: string
                                                      optional:
                                                        type: boolean
                                                      key:
                                                        maxLength: 253
                                                        minLength: 1
                                                        type: string
                                                    required:
                                                    - name
                                                    - key
                                                    type: object
                                                  configMapKeyRef:
                                                    properties:
                                                      name:
                                                        maxLength: 253
                                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                                        type: string
                                                      optional:
                                                        type: boolean
                                                      key:
                                                        maxLength: 253
                                                        minLength: 1
                                                        type: string
                                                    required:
                                                    - name
                                                    - key
                                                    type: object
                                                  fieldRef:
                                                    properties:
                                                      apiVersion:
                                                        maxLength: 63
                                                        type: string
                                                      fieldPath:
                                                        maxLength: 512
                                                        minLength: 1
                                                        type: string
                                                    required:
                                                    - fieldPath
                                                    type: object
                                                  resourceFieldRef:
                                                    properties:
                                                      containerName:
                                                        maxLength: 63
                                                        type: string
                                                      resource:
                                                        maxLength: 253
                                                        minLength: 1
                                                        type: string
                                                      divisor:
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
                                          items:
                                            allOf:
                                            - oneOf:
                                              - required:
                                                - secretRef
                                              - required:
                                                - configMapRef
                                            properties:
                                              prefix:
                                                maxLength: 253
                                                pattern: ^[ -<>-~]*$
                                                type: string
                                              secretRef:
                                                properties:
                                                  name:
                                                    maxLength: 253
                                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                                    type: string
                                                  optional:
                                                    type: boolean
                                                required:
                                                - name
                                                type: object
                                              configMapRef:
                                                properties:
                                                  name:
                                                    maxLength: 253
                                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                                    type: string
                                                  optional:
                                                    type: boolean
                                                required:
                                                - name
                                                type: object
                                            type: object
                                          maxItems: 50
                                          type: array
                                        resources:
                                          properties:
                                            requests:
                                              additionalProperties:
                                                maxItems: 0
                                                maxProperties: 0
                                                minimum: 0
                                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                                                x-kubernetes-preserve-unknown-fields: true
                                              maxProperties: 32
                                              type: object
                                            limits:
                                              additionalProperties:
                                                maxItems: 0
                                                maxProperties: 0
                                                minimum: 0
                                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                                                x-kubernetes-preserve-unknown-fields: true
                                              maxProperties: 32
                                              type: object
                                          type: object
                                        nodeSelector:
                                          additionalProperties:
                                            type: string
                                          maxProperties: 50
                                          type: object
                                        serviceAccountName:
                                          maxLength: 253
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                          type: string
                                        podTemplate:
                                          properties:
                                            metadata:
                                              properties:
                                                labels:
                                                  additionalProperties:
                                                    type: string
                                                  type: object
                                                annotations:
                                                  additionalProperties:
                                                    type: string
                                                  type: object
                                              type: object
                                              x-kubernetes-preserve-unknown-fields: true
                                            spec:
                                              type: object
                                              x-kubernetes-preserve-unknown-fields: true
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                        successCodes:
                                          items:
                                            format: int64
                                            maximum: 2147483647
                                            minimum: -2147483648
                                            type: integer
                                          maxItems: 256
                                          minItems: 1
                                          type: array
                                        retry:
                                          properties:
                                            limit:
                                              format: int64
                                              maximum: 100
                                              minimum: 0
                                              type: integer
                                            backoffSeconds:
                                              format: int64
                                              maximum: 86400
                                              minimum: 0
                                              type: integer
                                          required:
                                          - limit
                                          type: object
                                        timeoutSeconds:
                                          format: int64
                                          maximum: 2147483647
                                          minimum: 1
                                          type: integer
                                        startTimeoutSeconds:
                                          format: int64
                                          maximum: 2147483647
                                          minimum: 1
                                          type: integer
                                        stopGracePeriodSeconds:
                                          format: int64
                                          maximum: 1073741824
                                          minimum: 0
                                          type: integer
                                        workDirMode:
                                          enum:
                                          - Copied
                                          - Shared
                                          type: string
                                        workFiles:
                                          items:
                                            maxLength: 1024
                                            minLength: 1
                                            type: string
                                          maxItems: 100
                                          type: array
                                        pool:
                                          maxLength: 63
                                          pattern: ^$|^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                          type: string
                                        run:
                                          maxLength: 253
                                          pattern: ^[\pL_][\pL\pM\pN_-]*(\.[\pL\pN_][\pL\pM\pN_-]*)*(:[\pL_][\pL\pM\pN_-]*(\.[\pL\pN_][\pL\pM\pN_-]*)*)?$
                                          type: string
                                        command:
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
                                          items:
                                            maxLength: 32768
                                            pattern: ^[^\x00]*$
                                            type: string
                                          maxItems: 1000
                                          type: array
                                        poll:
                                          properties:
                                            when:
                                              maxLength: 200
                                              minLength: 1
                                              x-kubernetes-int-or-string: true
                                            everySeconds:
                                              format: int64
                                              maximum: 2147483647
                                              minimum: 1
                                              type: integer
                                            timeoutSeconds:
                                              format: int64
                                              maximum: 2147483647
                                              minimum: 1
                                              type: integer
                                          required:
                                          - when
                                          type: object
                                        partitions:
                                          allOf:
                                          - oneOf:
                                            - required:
                                              - count
                                            - required:
                                              - values
                                            - required:
                                              - over
                                          properties:
                                            count:
                                              maximum: 10000
                                              minimum: 0
                                              pattern: ^([0-9]{1,4}|10000|\$\([^()]{1,200}\))$
                                              x-kubernetes-int-or-string: true
                                            values:
                                              items:
                                                maxLength: 32768
                                                pattern: ^[^\x00]*$
                                                type: string
                                              maxItems: 10000
                                              type: array
                                            over:
                                              maxLength: 63
                                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                              type: string
                                            parallelism:
                                              format: int64
                                              maximum: 250
                                              minimum: 1
                                              type: integer
                                          type: object
                                      required:
                                      - name
                                      type: object
                                    maxItems: 250
                                    type: array
                                    x-kubernetes-list-map-keys:
                                    - name
                                    x-kubernetes-list-type: map
                                  queue:
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                  priority:
                                    format: int64
                                    maximum: 2147483647
                                    minimum: -2147483648
                                    type: integer
                                type: object
                                x-kubernetes-validations:
                                - message: set exactly one of run, command and steps
                                  rule: '(has(self.run) ? 1 : 0) + (has(self.command) ? 1 : 0) + (has(self.steps)
                                    ? 1 : 0) == 1'
                                - message: 'steps cannot go with args or poll: each step has its own'
                                  rule: '!has(self.steps) || !(has(self.args) || has(self.poll))'
                                description: A BatchJob's spec.
                              jobFrom:
                                description: The name of a BatchSchedule, to run the job that it stores when the
                                  chain's execution begins.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                              parameters:
                                additionalProperties:
                                  maxLength: 32768
                                  pattern: ^[^\x00]*$
                                  type: string
                                description: 'With jobFrom: parameters that override the stored job''s. References
                                  expand in them.'
                                maxProperties: 100
                                type: object
                              wait:
                                description: Waits for a time, another schedule or an approval, instead of running
                                  a job.
                                properties:
                                  schedule:
                                    description: A BatchSchedule. The wait ends when its run for the same scheduledDate
                                      has completed.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                  date:
                                    description: 'With schedule: the date of the run to wait for, or a reference.
                                      Default: $(params.scheduledDate).'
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
                                    description: Waits until someone who may approve runs `batchline approve` or
                                      `batchline reject`.
                                    properties:
                                      notSubmitter:
                                        description: 'Whether those who submitted, backfilled or restarted the run
                                          may not approve it. Default: false.'
                                        type: boolean
                                    type: object
                                  timeoutSeconds:
                                    description: 'How long to wait, before the wait ends with the exit status TIMEOUT.
                                      Default: no limit.'
                                    format: int64
                                    maximum: 2147483647
                                    minimum: 1
                                    type: integer
                                type: object
                                x-kubernetes-validations:
                                - message: set exactly one of schedule, until and approval
                                  rule: '(has(self.schedule) ? 1 : 0) + (has(self.until) ? 1 : 0) + (has(self.approval)
                                    ? 1 : 0) == 1'
                            required:
                            - name
                            type: object
                            x-kubernetes-validations:
                            - message: set exactly one of job, jobFrom, split and wait
                              rule: '(has(self.job) ? 1 : 0) + (has(self.jobFrom) ? 1 : 0) + (has(self.split) ?
                                1 : 0) + (has(self.wait) ? 1 : 0) == 1'
                            - fieldPath: .parameters
                              message: goes only with `jobFrom`; a `job` has its own
                              rule: '!has(self.parameters) || has(self.jobFrom)'
                          maxItems: 100
                          minItems: 1
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                      required:
                      - name
                      - jobs
                      type: object
                    maxItems: 100
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  finally:
                    description: Jobs that run at the end of every execution, unless it was stopped by force.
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
                        job:
                          properties:
                            notify:
                              items:
                                properties:
                                  to:
                                    maxLength: 253
                                    pattern: ^[A-Za-z0-9_-][A-Za-z0-9._-]*$
                                    type: string
                                  events:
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
                                    type: boolean
                                required:
                                - to
                                type: object
                              maxItems: 10
                              type: array
                            dueBy:
                              pattern: ^([01]?[0-9]|2[0-3]):[0-5][0-9]$
                              type: string
                            lateAfterSeconds:
                              format: int64
                              maximum: 2147483647
                              minimum: 1
                              type: integer
                            timeZone:
                              maxLength: 64
                              type: string
                            image:
                              maxLength: 512
                              pattern: ^\S+$
                              type: string
                            python:
                              maxLength: 512
                              pattern: ^[^\x00]+$
                              type: string
                            env:
                              items:
                                properties:
                                  name:
                                    maxLength: 253
                                    pattern: ^[ -<>-~]+$
                                    type: string
                                  value:
                                    allOf:
                                    - not:
                                        pattern: \$\(params\.|\$\(steps\.|\$\(jobs\.|\$\(job\.|\$\(partition\)
                                    maxLength: 32768
                                    pattern: ^[^\x00]*$
                                    type: string
                                  valueFrom:
                                    properties:
                                      secretKeyRef:
                                        properties:
                                          name:
                                            maxLength: 253
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                            type: string
                                          optional:
                                            type: boolean
                                          key:
                                            maxLength: 253
                                            minLength: 1
                                            type: string
                                        required:
                                        - name
                                        - key
                                        type: object
                                      configMapKeyRef:
                                        properties:
                                          name:
                                            maxLength: 253
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                            type: string
                                          optional:
                                            type: boolean
                                          key:
                                            maxLength: 253
                                            minLength: 1
                                            type: string
                                        required:
                                        - name
                                        - key
                                        type: object
                                      fieldRef:
                                        properties:
                                          apiVersion:
                                            maxLength: 63
                                            type: string
                                          fieldPath:
                                            maxLength: 512
                                            minLength: 1
                                            type: string
                                        required:
                                        - fieldPath
                                        type: object
                                      resourceFieldRef:
                                        properties:
                                          containerName:
                                            maxLength: 63
                                            type: string
                                          resource:
                                            maxLength: 253
                                            minLength: 1
                                            type: string
                                          divisor:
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
                                      rule: '(has(self.secretKeyRef) ? 1 : 0) + (has(self.configMapKeyRef) ? 1 :
                                        0) + (has(self.fieldRef) ? 1 : 0) + (has(self.resourceFieldRef) ? 1 : 0)
                                        == 1'
                                required:
                                - name
                                type: object
                                x-kubernetes-validations:
                                - message: 'value cannot go with valueFrom: a variable has one value'
                                  rule: '!has(self.value) || !(has(self.valueFrom))'
                              maxItems: 100
                              type: array
                            envFrom:
                              items:
                                properties:
                                  prefix:
                                    maxLength: 253
                                    pattern: ^[ -<>-~]*$
                                    type: string
                                  secretRef:
                                    properties:
                                      name:
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                        type: string
                                      optional:
                                        type: boolean
                                    required:
                                    - name
                                    type: object
                                  configMapRef:
                                    properties:
                                      name:
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                        type: string
                                      optional:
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
                              properties:
                                requests:
                                  additionalProperties:
                                    maxItems: 0
                                    maxProperties: 0
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                                    x-kubernetes-preserve-unknown-fields: true
                                  maxProperties: 32
                                  type: object
                                limits:
                                  additionalProperties:
                                    maxItems: 0
                                    maxProperties: 0
                                    minimum: 0
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                                    x-kubernetes-preserve-unknown-fields: true
                                  maxProperties: 32
                                  type: object
                              type: object
                            nodeSelector:
                              additionalProperties:
                                type: string
                              maxProperties: 50
                              type: object
                            serviceAccountName:
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                            podTemplate:
                              properties:
                                metadata:
                                  properties:
                                    labels:
                                      additionalProperties:
                                        type: string
                                      type: object
                                    annotations:
                                      additionalProperties:
                                        type: string
                                      type: object
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                spec:
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            successCodes:
                              items:
                                format: int64
                                maximum: 2147483647
                                minimum: -2147483648
                                type: integer
                              maxItems: 256
                              minItems: 1
                              type: array
                            retry:
                              properties:
                                limit:
                                  format: int64
                                  maximum: 100
                                  minimum: 0
                                  type: integer
                                backoffSeconds:
                                  format: int64
                                  maximum: 86400
                                  minimum: 0
                                  type: integer
                              required:
                              - limit
                              type: object
                            timeoutSeconds:
                              format: int64
                              maximum: 2147483647
                              minimum: 1
                              type: integer
                            startTimeoutSeconds:
                              format: int64
                              maximum: 2147483647
                              minimum: 1
                              type: integer
                            stopGracePeriodSeconds:
                              format: int64
                              maximum: 1073741824
                              minimum: 0
                              type: integer
                            workDirMode:
                              enum:
                              - Copied
                              - Shared
                              type: string
                            workFiles:
                              items:
                                maxLength: 1024
                                minLength: 1
                                type: string
                              maxItems: 100
                              type: array
                            pool:
                              maxLength: 63
                              pattern: ^$|^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                            run:
                              maxLength: 253
                              pattern: ^[\pL_][\pL\pM\pN_-]*(\.[\pL\pN_][\pL\pM\pN_-]*)*(:[\pL_][\pL\pM\pN_-]*(\.[\pL\pN_][\pL\pM\pN_-]*)*)?$
                              type: string
                            command:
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
                              items:
                                maxLength: 32768
                                pattern: ^[^\x00]*$
                                type: string
                              maxItems: 1000
                              type: array
                            poll:
                              properties:
                                when:
                                  maxLength: 200
                                  minLength: 1
                                  x-kubernetes-int-or-string: true
                                everySeconds:
                                  format: int64
                                  maximum: 2147483647
                                  minimum: 1
                                  type: integer
                                timeoutSeconds:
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
                              maxProperties: 100
                              type: object
                            sourceFrom:
                              properties:
                                configMap:
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                              required:
                              - configMap
                              type: object
                            restartable:
                              type: boolean
                            deadlineSeconds:
                              format: int64
                              maximum: 2147483647
                              minimum: 1
                              type: integer
                            podRetention:
                              enum:
                              - Always
                              - OnFailure
                              - Never
                              type: string
                            reusePods:
                              type: boolean
                            application:
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                            parameters:
                              additionalProperties:
                                maxLength: 32768
                                pattern: ^[^\x00]*$
                                type: string
                              maxProperties: 100
                              type: object
                            steps:
                              items:
                                properties:
                                  name:
                                    maxLength: 63
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                    type: string
                                    x-kubernetes-validations:
                                    - message: 'end is not free as a name, since `next: end` ends the flow'
                                      rule: self != 'end'
                                  after:
                                    items:
                                      maxLength: 63
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                      type: string
                                    maxItems: 250
                                    type: array
                                  split:
                                    items:
                                      maxLength: 63
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                      type: string
                                    maxItems: 250
                                    minItems: 1
                                    type: array
                                  next:
                                    maxLength: 63
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                    type: string
                                  transitions:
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
                                          maxLength: 200
                                          minLength: 1
                                          x-kubernetes-int-or-string: true
                                        whenEndCode:
                                          maxLength: 200
                                          minLength: 1
                                          pattern: ^ *(([<>!]?=|[<>])? *-?[0-9]{1,18}|-?[0-9]{1,18} *- *-?[0-9]{1,18})
                                            *(, *(([<>!]?=|[<>])? *-?[0-9]{1,18}|-?[0-9]{1,18} *- *-?[0-9]{1,18})
                                            *)*$
                                          x-kubernetes-int-or-string: true
                                        next:
                                          maxLength: 63
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                          type: string
                                        finish:
                                          enum:
                                          - Completed
                                          - Failed
                                          - Stopped
                                          type: string
                                        exitStatus:
                                          maxLength: 200
                                          minLength: 1
                                          type: string
                                        restartAt:
                                          maxLength: 63
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                          type: string
                                      type: object
                                    maxItems: 50
                                    type: array
                                  image:
                                    maxLength: 512
                                    pattern: ^\S+$
                                    type: string
                                  python:
                                    maxLength: 512
                                    pattern: ^[^\x00]+$
                                    type: string
                                  env:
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
                                          maxLength: 253
                                          pattern: ^[ -<>-~]+$
                                          type: string
                                        value:
                                          allOf:
                                          - not:
                                              pattern: \$\(params\.|\$\(steps\.|\$\(jobs\.|\$\(job\.|\$\(partition\)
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
                                          properties:
                                            secretKeyRef:
                                              properties:
                                                name:
                                                  maxLength: 253
                                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                                  type: string
                                                optional:
                                                  type: boolean
                                                key:
                                                  maxLength: 253
                                                  minLength: 1
                                                  type: string
                                              required:
                                              - name
                                              - key
                                              type: object
                                            configMapKeyRef:
                                              properties:
                                                name:
                                                  maxLength: 253
                                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                                  type: string
                                                optional:
                                                  type: boolean
                                                key:
                                                  maxLength: 253
                                                  minLength: 1
                                                  type: string
                                              required:
                                              - name
                                              - key
                                              type: object
                                            fieldRef:
                                              properties:
                                                apiVersion:
                                                  maxLength: 63
                                                  type: string
                                                fieldPath:
                                                  maxLength: 512
                                                  minLength: 1
                                                  type: string
                                              required:
                                              - fieldPath
                                              type: object
                                            resourceFieldRef:
                                              properties:
                                                containerName:
                                                  maxLength: 63
                                                  type: string
                                                resource:
                                                  maxLength: 253
                                                  minLength: 1
                                                  type: string
                                                divisor:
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
                                    items:
                                      allOf:
                                      - oneOf:
                                        - required:
                                          - secretRef
                                        - required:
                                          - configMapRef
                                      properties:
                                        prefix:
                                          maxLength: 253
                                          pattern: ^[ -<>-~]*$
                                          type: string
                                        secretRef:
                                          properties:
                                            name:
                                              maxLength: 253
                                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                              type: string
                                            optional:
                                              type: boolean
                                          required:
                                          - name
                                          type: object
                                        configMapRef:
                                          properties:
                                            name:
                                              maxLength: 253
                                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                              type: string
                                            optional:
                                              type: boolean
                                          required:
                                          - name
                                          type: object
                                      type: object
                                    maxItems: 50
                                    type: array
                                  resources:
                                    properties:
                                      requests:
                                        additionalProperties:
                                          maxItems: 0
                                          maxProperties: 0
                                          minimum: 0
                                          pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                                          x-kubernetes-preserve-unknown-fields: true
                                        maxProperties: 32
                                        type: object
                                      limits:
                                        additionalProperties:
                                          maxItems: 0
                                          maxProperties: 0
                                          minimum: 0
                                          pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                                          x-kubernetes-preserve-unknown-fields: true
                                        maxProperties: 32
                                        type: object
                                    type: object
                                  nodeSelector:
                                    additionalProperties:
                                      type: string
                                    maxProperties: 50
                                    type: object
                                  serviceAccountName:
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                  podTemplate:
                                    properties:
                                      metadata:
                                        properties:
                                          labels:
                                            additionalProperties:
                                              type: string
                                            type: object
                                          annotations:
                                            additionalProperties:
                                              type: string
                                            type: object
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                      spec:
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  successCodes:
                                    items:
                                      format: int64
                                      maximum: 2147483647
                                      minimum: -2147483648
                                      type: integer
                                    maxItems: 256
                                    minItems: 1
                                    type: array
                                  retry:
                                    properties:
                                      limit:
                                        format: int64
                                        maximum: 100
                                        minimum: 0
                                        type: integer
                                      backoffSeconds:
                                        format: int64
                                        maximum: 86400
                                        minimum: 0
                                        type: integer
                                    required:
                                    - limit
                                    type: object
                                  timeoutSeconds:
                                    format: int64
                                    maximum: 2147483647
                                    minimum: 1
                                    type: integer
                                  startTimeoutSeconds:
                                    format: int64
                                    maximum: 2147483647
                                    minimum: 1
                                    type: integer
                                  stopGracePeriodSeconds:
                                    format: int64
                                    maximum: 1073741824
                                    minimum: 0
                                    type: integer
                                  workDirMode:
                                    enum:
                                    - Copied
                                    - Shared
                                    type: string
                                  workFiles:
                                    items:
                                      maxLength: 1024
                                      minLength: 1
                                      type: string
                                    maxItems: 100
                                    type: array
                                  pool:
                                    maxLength: 63
                                    pattern: ^$|^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                  run:
                                    maxLength: 253
                                    pattern: ^[\pL_][\pL\pM\pN_-]*(\.[\pL\pN_][\pL\pM\pN_-]*)*(:[\pL_][\pL\pM\pN_-]*(\.[\pL\pN_][\pL\pM\pN_-]*)*)?$
                                    type: string
                                  command:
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
                                    items:
                                      maxLength: 32768
                                      pattern: ^[^\x00]*$
                                      type: string
                                    maxItems: 1000
                                    type: array
                                  poll:
                                    properties:
                                      when:
                                        maxLength: 200
                                        minLength: 1
                                        x-kubernetes-int-or-string: true
                                      everySeconds:
                                        format: int64
                                        maximum: 2147483647
                                        minimum: 1
                                        type: integer
                                      timeoutSeconds:
                                        format: int64
                                        maximum: 2147483647
                                        minimum: 1
                                        type: integer
                                    required:
                                    - when
                                    type: object
                                  partitions:
                                    properties:
                                      count:
                                        maximum: 10000
                                        minimum: 0
                                        pattern: ^([0-9]{1,4}|10000|\$\([^()]{1,200}\))$
                                        x-kubernetes-int-or-string: true
                                      values:
                                        items:
                                          maxLength: 32768
                                          pattern: ^[^\x00]*$
                                          type: string
                                        maxItems: 10000
                                        type: array
                                      over:
                                        maxLength: 63
                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                        type: string
                                      parallelism:
                                        format: int64
                                        maximum: 250
                                        minimum: 1
                                        type: integer
                                    type: object
                                    x-kubernetes-validations:
                                    - message: set exactly one of count, values and over
                                      rule: '(has(self.count) ? 1 : 0) + (has(self.values) ? 1 : 0) + (has(self.over)
                                        ? 1 : 0) == 1'
                                  wait:
                                    properties:
                                      schedule:
                                        maxLength: 253
                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                        type: string
                                      date:
                                        maxLength: 256
                                        type: string
                                      until:
                                        pattern: ^([01]?[0-9]|2[0-3]):[0-5][0-9]$
                                        type: string
                                      timeZone:
                                        maxLength: 64
                                        type: string
                                      approval:
                                        properties:
                                          notSubmitter:
                                            type: boolean
                                        type: object
                                      timeoutSeconds:
                                        format: int64
                                        maximum: 2147483647
                                        minimum: 1
                                        type: integer
                                      file:
                                        maxLength: 512
                                        minLength: 1
                                        pattern: ^[^\x00]*$
                                        type: string
                                      stableSeconds:
                                        format: int64
                                        maximum: 86400
                                        minimum: 0
                                        type: integer
                                      everySeconds:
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
                                    type: boolean
                                  startLimit:
                                    format: int64
                                    maximum: 2147483647
                                    minimum: 1
                                    type: integer
                                required:
                                - name
                                type: object
                                x-kubernetes-validations:
                                - message: set exactly one of run, command, split and wait
                                  rule: '(has(self.run) ? 1 : 0) + (has(self.command) ? 1 : 0) + (has(self.split)
                                    ? 1 : 0) + (has(self.wait) ? 1 : 0) == 1'
                                - message: 'poll cannot go with partitions: poll in a step of its own'
                                  rule: '!has(self.poll) || !(has(self.partitions))'
                                - message: 'wait cannot go with args or partitions or poll: a wait runs no program
                                    of yours'
                                  rule: '!has(self.wait) || !(has(self.args) || has(self.partitions) || has(self.poll))'
                                - message: 'wait cannot go with timeoutSeconds: set wait.timeoutSeconds'
                                  rule: '!has(self.wait) || !(has(self.timeoutSeconds))'
                                - message: 'split cannot go with args or partitions or poll or retry or timeoutSeconds
                                    or rerunIfCompleted or startLimit: set that on the steps of its flows'
                                  rule: '!has(self.split) || !(has(self.args) || has(self.partitions) || has(self.poll)
                                    || has(self.retry) || has(self.timeoutSeconds) || has(self.rerunIfCompleted)
                                    || has(self.startLimit))'
                              maxItems: 250
                              minItems: 1
                              type: array
                              x-kubernetes-list-map-keys:
                              - name
                              x-kubernetes-list-type: map
                            flows:
                              items:
                                properties:
                                  name:
                                    maxLength: 63
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                    type: string
                                  steps:
                                    items:
                                      allOf:
                                      - oneOf:
                                        - required:
                                          - run
                                        - required:
                                          - command
                                        - required:
                                          - split
                                        - required:
                                          - wait
                                      - not:
                                          anyOf:
                                          - required:
                                            - partitions
                                          required:
                                          - poll
                                      - not:
                                          anyOf:
                                          - required:
                                            - args
                                          - required:
                                            - partitions
                                          - required:
                                            - poll
                                          required:
                                          - wait
                                      - not:
                                          anyOf:
                                          - required:
                                            - timeoutSeconds
                                          required:
                                          - wait
                                      - not:
                                          anyOf:
                                          - required:
                                            - args
                                          - required:
                                            - partitions
                                          - required:
                                            - poll
                                          - required:
                                            - retry
                                          - required:
                                            - timeoutSeconds
                                          - required:
                                            - rerunIfCompleted
                                          - required:
                                            - startLimit
                                          required:
                                          - split
                                      properties:
                                        name:
                                          allOf:
                                          - not:
                                              enum:
                                              - end
                                          maxLength: 63
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                          type: string
                                        after:
                                          items:
                                            maxLength: 63
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                            type: string
                                          maxItems: 250
                                          type: array
                                        split:
                                          items:
                                            maxLength: 63
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                            type: string
                                          maxItems: 250
                                          minItems: 1
                                          type: array
                                        next:
                                          maxLength: 63
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                          type: string
                                        transitions:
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
                                                maxLength: 200
                                                minLength: 1
                                                x-kubernetes-int-or-string: true
                                              whenEndCode:
                                                maxLength: 200
                                                minLength: 1
                                                pattern: ^ *(([<>!]?=|[<>])? *-?[0-9]{1,18}|-?[0-9]{1,18} *- *-?[0-9]{1,18})
                                                  *(, *(([<>!]?=|[<>])? *-?[0-9]{1,18}|-?[0-9]{1,18} *- *-?[0-9]{1,18})
                                                  *)*$
                                                x-kubernetes-int-or-string: true
                                              next:
                                                maxLength: 63
                                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                                type: string
                                              finish:
                                                enum:
                                                - Completed
                                                - Failed
                                                - Stopped
                                                type: string
                                              exitStatus:
                                                maxLength: 200
                                                minLength: 1
                                                type: string
                                              restartAt:
                                                maxLength: 63
                                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                                type: string
                                            type: object
                                          maxItems: 50
                                          type: array
                                        image:
                                          maxLength: 512
                                          pattern: ^\S+$
                                          type: string
                                        python:
                                          maxLength: 512
                                          pattern: ^[^\x00]+$
                                          type: string
                                        env:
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
                                                maxLength: 253
                                                pattern: ^[ -<>-~]+$
                                                type: string
                                              value:
                                                allOf:
                                                - not:
                                                    pattern: \$\(params\.|\$\(steps\.|\$\(jobs\.|\$\(job\.|\$\(partition\)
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
                                                properties:
                                                  secretKeyRef:
                                                    properties:
                                                      name:
                                                        maxLength: 253
                                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                                        type: string
                                                      optional:
                                                        type: boolean
                                                      key:
                                                        maxLength: 253
                                                        minLength: 1
                                                        type: string
                                                    required:
                                                    - name
                                                    - key
                                                    type: object
                                                  configMapKeyRef:
                                                    properties:
                                                      name:
                                                        maxLength: 253
                                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                                        type: string
                                                      optional:
                                                        type: boolean
                                                      key:
                                                        maxLength: 253
                                                        minLength: 1
                                                        type: string
                                                    required:
                                                    - name
                                                    - key
                                                    type: object
                                                  fieldRef:
                                                    properties:
                                                      apiVersion:
                                                        maxLength: 63
                                                        type: string
                                                      fieldPath:
                                                        maxLength: 512
                                                        minLength: 1
                                                        type: string
                                                    required:
                                                    - fieldPath
                                                    type: object
                                                  resourceFieldRef:
                                                    properties:
                                                      containerName:
                                                        maxLength: 63
                                                        type: string
                                                      resource:
                                                        maxLength: 253
                                                        minLength: 1
                                                        type: string
                                                      divisor:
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
                                          items:
                                            allOf:
                                            - oneOf:
                                              - required:
                                                - secretRef
                                              - required:
                                                - configMapRef
                                            properties:
                                              prefix:
                                                maxLength: 253
                                                pattern: ^[ -<>-~]*$
                                                type: string
                                              secretRef:
                                                properties:
                                                  name:
                                                    maxLength: 253
                                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                                    type: string
                                                  optional:
                                                    type: boolean
                                                required:
                                                - name
                                                type: object
                                              configMapRef:
                                                properties:
                                                  name:
                                                    maxLength: 253
                                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                                    type: string
                                                  optional:
                                                    type: boolean
                                                required:
                                                - name
                                                type: object
                                            type: object
                                          maxItems: 50
                                          type: array
                                        resources:
                                          properties:
                                            requests:
                                              additionalProperties:
                                                maxItems: 0
                                                maxProperties: 0
                                                minimum: 0
                                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                                                x-kubernetes-preserve-unknown-fields: true
                                              maxProperties: 32
                                              type: object
                                            limits:
                                              additionalProperties:
                                                maxItems: 0
                                                maxProperties: 0
                                                minimum: 0
                                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                                                x-kubernetes-preserve-unknown-fields: true
                                              maxProperties: 32
                                              type: object
                                          type: object
                                        nodeSelector:
                                          additionalProperties:
                                            type: string
                                          maxProperties: 50
                                          type: object
                                        serviceAccountName:
                                          maxLength: 253
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                          type: string
                                        podTemplate:
                                          properties:
                                            metadata:
                                              properties:
                                                labels:
                                                  additionalProperties:
                                                    type: string
                                                  type: object
                                                annotations:
                                                  additionalProperties:
                                                    type: string
                                                  type: object
                                              type: object
                                              x-kubernetes-preserve-unknown-fields: true
                                            spec:
                                              type: object
                                              x-kubernetes-preserve-unknown-fields: true
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                        successCodes:
                                          items:
                                            format: int64
                                            maximum: 2147483647
                                            minimum: -2147483648
                                            type: integer
                                          maxItems: 256
                                          minItems: 1
                                          type: array
                                        retry:
                                          properties:
                                            limit:
                                              format: int64
                                              maximum: 100
                                              minimum: 0
                                              type: integer
                                            backoffSeconds:
                                              format: int64
                                              maximum: 86400
                                              minimum: 0
                                              type: integer
                                          required:
                                          - limit
                                          type: object
                                        timeoutSeconds:
                                          format: int64
                                          maximum: 2147483647
                                          minimum: 1
                                          type: integer
                                        startTimeoutSeconds:
                                          format: int64
                                          maximum: 2147483647
                                          minimum: 1
                                          type: integer
                                        stopGracePeriodSeconds:
                                          format: int64
                                          maximum: 1073741824
                                          minimum: 0
                                          type: integer
                                        workDirMode:
                                          enum:
                                          - Copied
                                          - Shared
                                          type: string
                                        workFiles:
                                          items:
                                            maxLength: 1024
                                            minLength: 1
                                            type: string
                                          maxItems: 100
                                          type: array
                                        pool:
                                          maxLength: 63
                                          pattern: ^$|^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                          type: string
                                        run:
                                          maxLength: 253
                                          pattern: ^[\pL_][\pL\pM\pN_-]*(\.[\pL\pN_][\pL\pM\pN_-]*)*(:[\pL_][\pL\pM\pN_-]*(\.[\pL\pN_][\pL\pM\pN_-]*)*)?$
                                          type: string
                                        command:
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
                                          items:
                                            maxLength: 32768
                                            pattern: ^[^\x00]*$
                                            type: string
                                          maxItems: 1000
                                          type: array
                                        poll:
                                          properties:
                                            when:
                                              maxLength: 200
                                              minLength: 1
                                              x-kubernetes-int-or-string: true
                                            everySeconds:
                                              format: int64
                                              maximum: 2147483647
                                              minimum: 1
                                              type: integer
                                            timeoutSeconds:
                                              format: int64
                                              maximum: 2147483647
                                              minimum: 1
                                              type: integer
                                          required:
                                          - when
                                          type: object
                                        partitions:
                                          allOf:
                                          - oneOf:
                                            - required:
                                              - count
                                            - required:
                                              - values
                                            - required:
                                              - over
                                          properties:
                                            count:
                                              maximum: 10000
                                              minimum: 0
                                              pattern: ^([0-9]{1,4}|10000|\$\([^()]{1,200}\))$
                                              x-kubernetes-int-or-string: true
                                            values:
                                              items:
                                                maxLength: 32768
                                                pattern: ^[^\x00]*$
                                                type: string
                                              maxItems: 10000
                                              type: array
                                            over:
                                              maxLength: 63
                                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                              type: string
                                            parallelism:
                                              format: int64
                                              maximum: 250
                                              minimum: 1
                                              type: integer
                                          type: object
                                        wait:
                                          allOf:
                                          - oneOf:
                                            - required:
                                              - schedule
                                            - required:
                                              - until
                                            - required:
                                              - file
                                            - required:
                                              - approval
                                          properties:
                                            schedule:
                                              maxLength: 253
                                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                              type: string
                                            date:
                                              maxLength: 256
                                              type: string
                                            until:
                                              pattern: ^([01]?[0-9]|2[0-3]):[0-5][0-9]$
                                              type: string
                                            timeZone:
                                              maxLength: 64
                                              type: string
                                            approval:
                                              properties:
                                                notSubmitter:
                                                  type: boolean
                                              type: object
                                            timeoutSeconds:
                                              format: int64
                                              maximum: 2147483647
                                              minimum: 1
                                              type: integer
                                            file:
                                              maxLength: 512
                                              minLength: 1
                                              pattern: ^[^\x00]*$
                                              type: string
                                            stableSeconds:
                                              format: int64
                                              maximum: 86400
                                              minimum: 0
                                              type: integer
                                            everySeconds:
                                              format: int64
                                              maximum: 2147483647
                                              minimum: 1
                                              type: integer
                                          type: object
                                        rerunIfCompleted:
                                          type: boolean
                                        startLimit:
                                          format: int64
                                          maximum: 2147483647
                                          minimum: 1
                                          type: integer
                                      required:
                                      - name
                                      type: object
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
                              items:
                                properties:
                                  name:
                                    maxLength: 63
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                    type: string
                                    x-kubernetes-validations:
                                    - message: 'end is not free as a name, since `next: end` ends the flow'
                                      rule: self != 'end'
                                  image:
                                    maxLength: 512
                                    pattern: ^\S+$
                                    type: string
                                  python:
                                    maxLength: 512
                                    pattern: ^[^\x00]+$
                                    type: string
                                  env:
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
                                          maxLength: 253
                                          pattern: ^[ -<>-~]+$
                                          type: string
                                        value:
                                          allOf:
                                          - not:
                                              pattern: \$\(params\.|\$\(steps\.|\$\(jobs\.|\$\(job\.|\$\(partition\)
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
                                          properties:
                                            secretKeyRef:
                                              properties:
                                                name:
                                                  maxLength: 253
                                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                                  type: string
                                                optional:
                                                  type: boolean
                                                key:
                                                  maxLength: 253
                                                  minLength: 1
                                                  type: string
                                              required:
                                              - name
                                              - key
                                              type: object
                                            configMapKeyRef:
                                              properties:
                                                name:
                                                  maxLength: 253
                                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                                  type: string
                                                optional:
                                                  type: boolean
                                                key:
                                                  maxLength: 253
                                                  minLength: 1
                                                  type: string
                                              required:
                                              - name
                                              - key
                                              type: object
                                            fieldRef:
                                              properties:
                                                apiVersion:
                                                  maxLength: 63
                                                  type: string
                                                fieldPath:
                                                  maxLength: 512
                                                  minLength: 1
                                                  type: string
                                              required:
                                              - fieldPath
                                              type: object
                                            resourceFieldRef:
                                              properties:
                                                containerName:
                                                  maxLength: 63
                                                  type: string
                                                resource:
                                                  maxLength: 253
                                                  minLength: 1
                                                  type: string
                                                divisor:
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
                                    items:
                                      allOf:
                                      - oneOf:
                                        - required:
                                          - secretRef
                                        - required:
                                          - configMapRef
                                      properties:
                                        prefix:
                                          maxLength: 253
                                          pattern: ^[ -<>-~]*$
                                          type: string
                                        secretRef:
                                          properties:
                                            name:
                                              maxLength: 253
                                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                              type: string
                                            optional:
                                              type: boolean
                                          required:
                                          - name
                                          type: object
                                        configMapRef:
                                          properties:
                                            name:
                                              maxLength: 253
                                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                              type: string
                                            optional:
                                              type: boolean
                                          required:
                                          - name
                                          type: object
                                      type: object
                                    maxItems: 50
                                    type: array
                                  resources:
                                    properties:
                                      requests:
                                        additionalProperties:
                                          maxItems: 0
                                          maxProperties: 0
                                          minimum: 0
                                          pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                                          x-kubernetes-preserve-unknown-fields: true
                                        maxProperties: 32
                                        type: object
                                      limits:
                                        additionalProperties:
                                          maxItems: 0
                                          maxProperties: 0
                                          minimum: 0
                                          pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                                          x-kubernetes-preserve-unknown-fields: true
                                        maxProperties: 32
                                        type: object
                                    type: object
                                  nodeSelector:
                                    additionalProperties:
                                      type: string
                                    maxProperties: 50
                                    type: object
                                  serviceAccountName:
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                  podTemplate:
                                    properties:
                                      metadata:
                                        properties:
                                          labels:
                                            additionalProperties:
                                              type: string
                                            type: object
                                          annotations:
                                            additionalProperties:
                                              type: string
                                            type: object
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                      spec:
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  successCodes:
                                    items:
                                      format: int64
                                      maximum: 2147483647
                                      minimum: -2147483648
                                      type: integer
                                    maxItems: 256
                                    minItems: 1
                                    type: array
                                  retry:
                                    properties:
                                      limit:
                                        format: int64
                                        maximum: 100
                                        minimum: 0
                                        type: integer
                                      backoffSeconds:
                                        format: int64
                                        maximum: 86400
                                        minimum: 0
                                        type: integer
                                    required:
                                    - limit
                                    type: object
                                  timeoutSeconds:
                                    format: int64
                                    maximum: 2147483647
                                    minimum: 1
                                    type: integer
                                  startTimeoutSeconds:
                                    format: int64
                                    maximum: 2147483647
                                    minimum: 1
                                    type: integer
                                  stopGracePeriodSeconds:
                                    format: int64
                                    maximum: 1073741824
                                    minimum: 0
                                    type: integer
                                  workDirMode:
                                    enum:
                                    - Copied
                                    - Shared
                                    type: string
                                  workFiles:
                                    items:
                                      maxLength: 1024
                                      minLength: 1
                                      type: string
                                    maxItems: 100
                                    type: array
                                  pool:
                                    maxLength: 63
                                    pattern: ^$|^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                  run:
                                    maxLength: 253
                                    pattern: ^[\pL_][\pL\pM\pN_-]*(\.[\pL\pN_][\pL\pM\pN_-]*)*(:[\pL_][\pL\pM\pN_-]*(\.[\pL\pN_][\pL\pM\pN_-]*)*)?$
                                    type: string
                                  command:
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
                                    items:
                                      maxLength: 32768
                                      pattern: ^[^\x00]*$
                                      type: string
                                    maxItems: 1000
                                    type: array
                                  poll:
                                    properties:
                                      when:
                                        maxLength: 200
                                        minLength: 1
                                        x-kubernetes-int-or-string: true
                                      everySeconds:
                                        format: int64
                                        maximum: 2147483647
                                        minimum: 1
                                        type: integer
                                      timeoutSeconds:
                                        format: int64
                                        maximum: 2147483647
                                        minimum: 1
                                        type: integer
                                    required:
                                    - when
                                    type: object
                                  partitions:
                                    properties:
                                      count:
                                        maximum: 10000
                                        minimum: 0
                                        pattern: ^([0-9]{1,4}|10000|\$\([^()]{1,200}\))$
                                        x-kubernetes-int-or-string: true
                                      values:
                                        items:
                                          maxLength: 32768
                                          pattern: ^[^\x00]*$
                                          type: string
                                        maxItems: 10000
                                        type: array
                                      over:
                                        maxLength: 63
                                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                        type: string
                                      parallelism:
                                        format: int64
                                        maximum: 250
                                        minimum: 1
                                        type: integer
                                    type: object
                                    x-kubernetes-validations:
                                    - message: set exactly one of count, values and over
                                      rule: '(has(self.count) ? 1 : 0) + (has(self.values) ? 1 : 0) + (has(self.over)
                                        ? 1 : 0) == 1'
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
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                            priority:
                              format: int64
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of run, command and steps
                            rule: '(has(self.run) ? 1 : 0) + (has(self.command) ? 1 : 0) + (has(self.steps) ? 1
                              : 0) == 1'
                          - message: 'steps cannot go with args or poll: each step has its own'
                            rule: '!has(self.steps) || !(has(self.args) || has(self.poll))'
                          description: A BatchJob's spec.
                        jobFrom:
                          description: The name of a BatchSchedule, to run the job that it stores when the chain's
                            execution begins.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        parameters:
                          additionalProperties:
                            maxLength: 32768
                            pattern: ^[^\x00]*$
                            type: string
                          description: 'With jobFrom: parameters that override the stored job''s. References expand
                            in them.'
                          maxProperties: 100
                          type: object
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of job and jobFrom
                        rule: '(has(self.job) ? 1 : 0) + (has(self.jobFrom) ? 1 : 0) == 1'
                      - fieldPath: .parameters
                        message: goes only with `jobFrom`; a `job` has its own
                        rule: '!has(self.parameters) || has(self.jobFrom)'
                    maxItems: 100
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                required:
                - jobs
                type: object
            type: object
            x-kubernetes-validations:
            - message: set exactly one of job and chain
              rule: '(has(self.job) ? 1 : 0) + (has(self.chain) ? 1 : 0) == 1'
            - fieldPath: .timeZone
              message: goes only with `schedule`
              rule: '!has(self.timeZone) || has(self.schedule)'
            - fieldPath: .onClosedDay
              message: goes only with `calendar`
              rule: '!has(self.onClosedDay) || has(self.calendar)'
            - fieldPath: .workday
              message: goes only with `calendar`
              rule: '!has(self.workday) || has(self.calendar)'
            - fieldPath: .workday
              message: goes only with `schedule`
              rule: '!has(self.workday) || has(self.schedule)'
            - message: 'workday cannot go with onClosedDay: a working day is never closed'
              rule: '!has(self.workday) || !(has(self.onClosedDay))'
            - fieldPath: .workday
              message: counts from 1, or back from -1
              rule: '!has(self.workday) || self.workday != 0'
          status:
            description: The schedule's times and runs. The operator writes this.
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
              reason:
                description: InvalidSpec; Waiting if a run cannot be created, or the calendar or the claim's dates
                  cannot be used; or Awaiting if a date waits for the one before.
                type: string
              message:
                description: The cause in a sentence.
                type: string
              lastTime:
                description: The scheduled time for which the last run was started.
                format: date-time
                type: string
              nextTime:
                description: The next scheduled time.
                format: date-time
                type: string
              nextTimes:
                description: The next five scheduled times.
                items:
                  format: date-time
                  type: string
                type: array
              lastRun:
                description: The run that ended last, with its result.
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
                    description: The run's name.
                    type: string
                required:
                - name
                type: object
              lastSuccessTime:
                description: When a run last ended Completed.
                format: date-time
                type: string
              active:
                description: The runs that the schedule has started, until they first end.
                items:
                  properties:
                    time:
                      description: The scheduled time that the run is for.
                      format: date-time
                      type: string
                    kind:
                      description: BatchJob or BatchChain.
                      type: string
                    name:
                      description: The run's name.
                      type: string
                    uid:
                      description: 'Operator bookkeeping: the run''s UID. The run starts only once this is recorded.'
                      type: string
                    scheduledDate:
                      description: The date that the run is for.
                      format: date
                      type: string
                    backfill:
                      description: The ID of the backfill that started the run, if one did.
                      type: string
                    by:
                      description: Who asked for that backfill.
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
                  required:
                  - time
                  - kind
                  - name
                  type: object
                type: array
              pending:
                description: The scheduled times that wait for an active run to end.
                items:
                  format: date-time
                  type: string
                type: array
              skipped:
                description: How many times were skipped because a run was active, or dropped while they waited.
                  Missed times are not counted.
                format: int64
                type: integer
              failed:
                description: How many dates are Failed. A date stays so until it completes or is abandoned.
                format: int64
                type: integer
              failedDates:
                description: The last 20 of those dates.
                items:
                  format: date
                  type: string
                type: array
              dates:
                description: The result of each date, if the schedule fires at most once a day.
                properties:
                  months:
                    additionalProperties:
                      pattern: ^[RCFSA.]{0,31}$
                      type: string
                    description: 'For each month, a letter a day: Running, Completed, Failed, Stopped, Abandoned,
                      or . for no run.'
                    type: object
                  unknownUntil:
                    description: The last date that may have run before this record began.
                    format: date
                    type: string
                  superseded:
                    description: 'Operator bookkeeping: the last executions that no longer decide their date, since
                      a later run does.'
                    items:
                      type: string
                    type: array
                type: object
              hasSavedDates:
                description: 'Operator bookkeeping: dates includes what the claim has from earlier schedules of
                  this name.'
                type: boolean
              backfill:
                description: The current backfill, or the last.
                properties:
                  id:
                    description: Identifies the request, and is in the label batchline.dev/backfill of its runs.
                    type: string
                  phase:
                    description: Running, Paused, Completed, Cancelled or Refused.
                    enum:
                    - Running
                    - Paused
                    - Completed
                    - Cancelled
                    - Refused
                    type: string
                  message:
                    description: What the backfill waits for, how it ended, or why it was refused.
                    type: string
                  by:
                    description: Who asked for the backfill.
                    properties:
                      user:
                        description: The user's name, which the admission policy has checked. It is missing if the
                          user is unknown.
                        type: string
                      claimedUser:
                        description: The name that the request gave, if no admission policy was there to check it.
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
                  first:
                    description: The first date that was asked for.
                    format: date
                    type: string
                  last:
                    description: The last date that was asked for.
                    format: date
                    type: string
                  again:
                    description: Whether dates that have run are run again.
                    type: boolean
                  current:
                    description: The date that the backfill has come to.
                    format: date
                    type: string
                  awaitsCurrent:
                    description: 'Operator bookkeeping: the current date has a run, and is passed once that completes
                      or is abandoned.'
                    type: boolean
                  started:
                    description: How many runs the backfill has started.
                    format: int64
                    type: integer
                  leftOut:
                    description: How many dates it has passed over because they have run, or may have, and `again`
                      was not given.
                    format: int64
                    type: integer
                  requestTime:
                    description: When it was asked for. A date that the schedule runs after that is not run again.
                    format: date-time
                    type: string
                required:
                - id
                - phase
                type: object
              refusedBackfill:
                description: The last backfill request, if it was refused.
                properties:
                  id:
                    description: Identifies the request, and is in the label batchline.dev/backfill of its runs.
                    type: string
                  phase:
                    description: Running, Paused, Completed, Cancelled or Refused.
                    enum:
                    - Running
                    - Paused
                    - Completed
                    - Cancelled
                    - Refused
                    type: string
                  message:
                    description: What the backfill waits for, how it ended, or why it was refused.
                    type: string
                  by:
                    description: Who asked for the backfill.
                    properties:
                      user:
                        description: The user's name, which the admission policy has checked. It is missing if the
                          user is unknown.
                        type: string
                      claimedUser:
                        description: The name that the request gave, if no admission policy was there to check it.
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
                  first:
                    description: The first date that was asked for.
                    format: date
                    type: string
                  last:
                    description: The last date that was asked for.
                    format: date
                    type: string
                  again:
                    description: Whether dates that have run are run again.
                    type: boolean
                  current:
                    description: The date that the backfill has come to.
                    format: date
                    type: string
                  awaitsCurrent:
                    description: 'Operator bookkeeping: the current date has a run, and is passed once that completes
                      or is abandoned.'
                    type: boolean
                  started:
                    description: How many runs the backfill has started.
                    format: int64
                    type: integer
                  leftOut:
                    description: How many dates it has passed over because they have run, or may have, and `again`
                      was not given.
                    format: int64
                    type: integer
                  requestTime:
                    description: When it was asked for. A date that the schedule runs after that is not run again.
                    format: date-time
                    type: string
                required:
                - id
                - phase
                type: object
              backfillRequests:
                description: 'Operator bookkeeping: the IDs of the last backfill requests, so that each acts only
                  once.'
                items:
                  type: string
                type: array
              abandonRequest:
                description: 'Operator bookkeeping: the ID of the abandon annotation''s value, once that has acted.'
                type: string
              calendarEnds:
                description: The last day that the calendar covers, if its ConfigMap or its holidays end.
                format: date
                type: string
              calendarNeededFrom:
                description: 'Operator bookkeeping: the first day that the calendar''s ConfigMap must go on covering.'
                format: date
                type: string
              lateUntil:
                description: 'Operator bookkeeping: the last scheduled time that was reported as late before it
                  had a run.'
                format: date-time
                type: string
              reported:
                description: 'Operator bookkeeping: the IDs of the notices for troubles that still last, so each
                  is sent once.'
                items:
                  type: string
                type: array
              consideredUntil:
                description: 'Operator bookkeeping: every time up to this one has been dealt with, and will not
                  fire again.'
                format: date-time
                type: string
              timing:
                description: 'Operator bookkeeping: a hash of the fields that set the times. Times before an edit
                  never fire.'
                type: string
            type: object
            default: {}
