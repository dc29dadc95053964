{{- if include "batchline.hasPolicy" . }}
{{- $name := include "batchline.name" . }}
{{- $keep := (.Files.Get "files/batchqueues.yaml" | fromYaml).metadata.annotations }}
# Makes the names in Batchline's audit trail true, and lets only approvers approve.
# api/requesters.py describes the annotations, and builds the same subjects.
# It has the CRDs' annotations and so outlasts the release, or a false name could be written before the next install and then trusted.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-requests
  labels: {{- include "batchline.labels" . | nindent 4 }}
  annotations: {{ toJson $keep }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [batchline.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [batchjobs, batchchains, batchschedules]
  # A variable is evaluated only when needed. An ordinary write walks neither all annotations nor the spec.
  variables:
    - name: isNew
      expression: request.operation == 'CREATE'
    - name: isRun
      expression: request.resource.resource != 'batchschedules'
    - name: now
      expression: "has(object.metadata.annotations) ? object.metadata.annotations : {}"
    - name: before
      expression: "!variables.isNew && has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {}"
    # The annotations that matter here, without their prefix.
    - name: keys
      expression: >-
        ['submitted-by', 'instance', 'answer', 'stop', 'stop-by', 'restart', 'restart-with', 'restart-by',
          'abandon', 'abandon-by', 'backfill', 'backfill-by']
    - name: present
      expression: variables.keys.filter(key, ('batchline.dev/' + key) in variables.now)
    # Those that this write adds, removes or gives another value.
    - name: changed
      expression: >-
        variables.keys.filter(key, ('batchline.dev/' + key) in variables.before
          ? !(key in variables.present) || variables.before['batchline.dev/' + key] != variables.now['batchline.dev/' + key]
          : key in variables.present)
    - name: written
      expression: variables.changed.filter(key, key in variables.present)
    # Those whose first line is the user's name.
    - name: own
      expression: >-
        variables.present.filter(key, variables.now['batchline.dev/' + key].split('\n', 2)[0] == request.userInfo.username)
    - name: requests
      expression: "['stop', 'restart', 'abandon', 'backfill']"
    # The requests that this write makes, or whose options or name it changes.
    - name: asked
      expression: >-
        variables.requests.filter(key, key in variables.present &&
          (key in variables.changed || (key + '-with') in variables.changed || (key + '-by') in variables.changed))
    # Those of them that have a -by annotation whose subject is the request as it now stands.
    - name: named
      expression: >-
        variables.asked.filter(key, (key + '-by') in variables.present &&
          [variables.now['batchline.dev/' + key + '-by'].split('\n', 3)].all(lines, size(lines) == 3 && lines[2] ==
            oldObject.metadata.uid + '/' + string(oldObject.?status.?execution.orValue(1)) + '/' +
            variables.now['batchline.dev/' + key] + '\n' +
            (key == 'restart' && 'restart-with' in variables.present ? variables.now['batchline.dev/restart-with'] : '')))
    # The operator reads who submitted a run when it first gives the run a phase.
    - name: submits
      expression: >-
        variables.isRun && (variables.isNew ||
          (('submitted-by' in variables.changed || 'instance' in variables.changed) && !oldObject.?status.?phase.hasValue()))
    # A restored copy starts nothing, and the operator takes its names from the claim.
    - name: isCopy
      expression: >-
        variables.isNew && 'instance' in variables.present &&
          variables.now['batchline.dev/instance'].matches('^' + object.metadata.name.replace('.', '[.]') + '-[0-9a-f]{8}$')
    - name: flow
      expression: "variables.isRun ? object.spec : (has(object.spec.job) ? object.spec.job : object.spec.chain)"
    # The status counts too, so that it does not help to edit the approval out for a moment.
    - name: excludesSubmitters
      expression: >-
        (!variables.isNew && oldObject.?status.?approvals.orValue([]).exists(each, has(each.notSubmitter) && each.notSubmitter)) ||
          ([variables.flow] + variables.flow.?flows.orValue([])).exists(part,
            (has(part.jobs) ? part.jobs : part.?steps.orValue([])).exists(each,
              has(each.wait) && has(each.wait.approval) && has(each.wait.approval.notSubmitter) && each.wait.approval.notSubmitter))
    - name: chains
      expression: >-
        object.metadata.?ownerReferences.orValue([]).filter(each, each.kind == 'BatchChain' && has(each.controller) && each.controller)
    - name: mayApprove
      expression: >-
        variables.isRun ? authorizer.requestResource.check('approve').allowed() :
          authorizer.group('batchline.dev').resource(has(object.spec.job) ? 'batchjobs' : 'batchchains')
            .namespace(request.namespace).check('approve').allowed()
    - name: mayCreate
      expression: authorizer.requestResource.check('create').allowed()
  validations:
    # kube/admission_policy.py knows the policy by this message.
    - expression: >-
        !variables.isRun || !('submitted-by' in variables.present) || !('submitted-by' in variables.written || variables.submits) ||
          'submitted-by' in variables.own || variables.isCopy
      messageExpression: >-
        'batchline.dev/submitted-by must begin with your own user name, ' + request.userInfo.username +
          '. If it is left from a saved manifest, remove it'
      reason: Forbidden
    # On a new object these name another UID, and so nobody.
    - expression: >-
        variables.isNew || variables.requests.all(key,
          !((key + '-by') in variables.written || key in variables.named) || (key + '-by') in variables.own)
      messageExpression: >-
        'the -by annotation of this request, such as batchline.dev/stop-by, must begin with your own user name, ' +
          request.userInfo.username + '. If it is left from an earlier request, remove it'
      reason: Forbidden
    - expression: "!variables.isNew || !variables.isRun || !('answer' in variables.present) || variables.isCopy"
      message: a run cannot be created with batchline.dev/answer, since an answer cannot come before its question
      reason: Forbidden
    - expression: "variables.isNew || !variables.isRun || !('answer' in variables.written) || variables.mayApprove"
      message: approving or rejecting takes the verb approve, which the role {{ $name }}-approver has
      reason: Forbidden
    - expression: "variables.isNew || !variables.isRun || !('answer' in variables.written) || 'answer' in variables.own"
      messageExpression: "'batchline.dev/answer must begin with your own user name, ' + request.userInfo.username"
      reason: Forbidden
    - expression: >-
        variables.isNew || !variables.isRun || variables.mayCreate || !variables.mayApprove || (
          variables.now.all(key, key == 'batchline.dev/answer' || (key in variables.before && variables.now[key] == variables.before[key])) &&
          variables.before.all(key, key == 'batchline.dev/answer' || key in variables.now) &&
          object.spec == oldObject.spec &&
          object.metadata.?labels.orValue({}) == oldObject.metadata.?labels.orValue({}) &&
          object.metadata.?generateName.orValue('') == oldObject.metadata.?generateName.orValue('') &&
          object.metadata.?finalizers.orValue([]) == oldObject.metadata.?finalizers.orValue([]) &&
          object.metadata.?ownerReferences.orValue([]) == oldObject.metadata.?ownerReferences.orValue([]))
      message: one who may approve a run but not create it can change only batchline.dev/answer
      reason: Forbidden
    # So whoever starts a run with no name is known not to be among those who could approve it.
    - expression: >-
        ((!variables.submits || 'submitted-by' in variables.own || variables.isCopy) &&
          (variables.isNew || variables.asked.all(key, !(key in ['restart', 'backfill']) || key in variables.named))
        ) || !variables.excludesSubmitters || !variables.mayApprove
      messageExpression: >-
        'it has an approval with notSubmitter, and you may approve, so give your name: use batchline submit, restart or backfill, ' +
          'or create it with the annotation batchline.dev/submitted-by: ' + request.userInfo.username
      reason: Forbidden
    # A chain's job is credited to whoever asked the chain, so only the operator, which writes statuses, may start one.
    - expression: >-
        !variables.isRun || size(variables.chains) == 0 || (
          !variables.isNew && object.spec.?chain.orValue({}) == oldObject.spec.?chain.orValue({}) &&
          oldObject.metadata.?ownerReferences.orValue([]).exists(each,
            each.kind == 'BatchChain' && each.uid == variables.chains[0].uid && has(each.controller) && each.controller)
        ) || authorizer.requestResource.subresource('status').check('patch').allowed()
      message: >-
        only the operator may give a job to a chain, or change its spec.chain. If this is a saved manifest, remove its ownerReferences
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-purges
  labels: {{- include "batchline.labels" . | nindent 4 }}
  annotations: {{ toJson $keep }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods, pods/status]
        resourceNames: [batchline-joblogs]
  variables:
    - name: now
      expression: "has(object.metadata.annotations) ? object.metadata.annotations : {}"
    - name: before
      expression: "request.operation != 'CREATE' && has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {}"
    - name: written
      expression: >-
        variables.now.filter(key, key.startsWith('purge') && !(key in variables.before && variables.before[key] == variables.now[key]))
  validations:
    # The operator replaces a request with its answer, which is a JSON object.
    - expression: >-
        variables.written.filter(key, key.startsWith('purge-by.batchline.dev/') ||
            (key.startsWith('purge.batchline.dev/') && !variables.now[key].startsWith('{')))
          .map(key, 'purge-by.batchline.dev/' + key.split('/')[1])
          .all(key, !(key in variables.now) || variables.now[key].split('\n', 2)[0] == request.userInfo.username)
      messageExpression: "'the purge-by annotation of a purge must begin with your own user name, ' + request.userInfo.username"
      reason: Forbidden
{{- range list "requests" "purges" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}-{{ . }}
  labels: {{- include "batchline.labels" $ | nindent 4 }}
  annotations: {{ toJson $keep }}
spec:
  policyName: {{ $name }}-{{ . }}
  validationActions: [Deny]
{{- end }}
{{- end }}
