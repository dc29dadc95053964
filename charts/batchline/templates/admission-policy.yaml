{{- if include "batchline.hasPolicy" . }}
{{- $name := include "batchline.name" . }}
# Makes the names in Batchline's audit trail true, and lets only approvers approve.
# api/requesters.py describes the annotations, and builds the same subjects.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-requests
  labels: {{- include "batchline.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [batchline.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [batchjobs, batchchains, batchschedules]
  variables:
    - name: isNew
      expression: request.operation == 'CREATE'
    - name: now
      expression: object.metadata.?annotations.orValue({})
    - name: before
      expression: "variables.isNew ? {} : oldObject.metadata.?annotations.orValue({})"
    # Batchline's annotations that this request adds, or gives another value.
    - name: written
      expression: >-
        variables.now.filter(key, key.startsWith('batchline.dev/') &&
          !(key in variables.before && variables.before[key] == variables.now[key]))
    # Those whose first line is the user's name.
    - name: own
      expression: >-
        variables.now.filter(key, key.startsWith('batchline.dev/') &&
          variables.now[key].split('\n', 2)[0] == request.userInfo.username)
    - name: requests
      expression: "['batchline.dev/stop', 'batchline.dev/restart', 'batchline.dev/abandon', 'batchline.dev/backfill']"
    - name: asked
      expression: >-
        variables.requests.filter(key, key in variables.written ||
          (key == 'batchline.dev/restart' && key in variables.now && 'batchline.dev/restart-with' in variables.written))
    # The requests whose -by annotation is about them as they now stand.
    - name: named
      expression: >-
        variables.asked.filter(key, (key + '-by') in variables.now && variables.now[key + '-by'].split('\n', 3).size() == 3 &&
          variables.now[key + '-by'].split('\n', 3)[2] ==
            object.metadata.uid + '/' + string(object.?status.?execution.orValue(1)) + '/' + variables.now[key] + '\n' +
            (key == 'batchline.dev/restart' ? variables.now[?'batchline.dev/restart-with'].orValue('') : ''))
    # A restored copy starts nothing, and the operator takes its names from the claim.
    - name: isCopy
      expression: >-
        'batchline.dev/instance' in variables.now && variables.now['batchline.dev/instance'].matches(
          '^' + object.metadata.name.replace('.', '[.]') + '-[0-9a-f]{8}$')
    - name: isRun
      expression: request.resource.resource != 'batchschedules'
    - name: flow
      expression: "variables.isRun ? object.spec : has(object.spec.job) ? object.spec.job : object.spec.chain"
    - name: excludesSubmitters
      expression: >-
        ([variables.flow] + variables.flow.?flows.orValue([])).exists(list,
          (list.?steps.orValue([]) + list.?jobs.orValue([])).exists(each, each.?wait.?approval.?notSubmitter.orValue(false)))
    - name: mayApprove
      expression: >-
        variables.isRun ? authorizer.requestResource.check('approve').allowed() :
          authorizer.group('batchline.dev').resource(has(object.spec.job) ? 'batchjobs' : 'batchchains')
            .namespace(request.namespace).check('approve').allowed()
    - name: mayCreate
      expression: authorizer.requestResource.check('create').allowed()
  validations:
    - expression: >-
        !variables.isNew || !('batchline.dev/submitted-by' in variables.now) ||
          'batchline.dev/submitted-by' in variables.own || variables.isCopy
      messageExpression: "'batchline.dev/submitted-by must begin with your own user name, ' + request.userInfo.username"
      reason: Forbidden
    - expression: >-
        variables.isNew || !variables.isRun || oldObject.?status.?phase.hasValue() ||
          ['batchline.dev/submitted-by', 'batchline.dev/instance'].all(key, variables.now[?key] == variables.before[?key])
      message: batchline.dev/submitted-by and batchline.dev/instance cannot change until the operator has taken up the run
      reason: Forbidden
    # On a new object these name another UID, and so nobody.
    - expression: >-
        variables.isNew || variables.requests.all(key, (key + '-by') in variables.own ||
          !((key + '-by') in variables.written || key in variables.named))
      messageExpression: >-
        'a -by annotation for this request must begin with your own user name, ' + request.userInfo.username +
          '. If it is left from an earlier request, remove it'
      reason: Forbidden
    - expression: "!variables.isNew || !('batchline.dev/answer' in variables.now) || variables.isCopy"
      message: a run cannot be created with batchline.dev/answer, since an answer cannot come before its question
      reason: Forbidden
    - expression: "variables.isNew || !('batchline.dev/answer' in variables.written) || variables.mayApprove"
      message: approving or rejecting takes the verb approve, which the roles admin and {{ $name }}-approver have
      reason: Forbidden
    - expression: "variables.isNew || !('batchline.dev/answer' in variables.written) || 'batchline.dev/answer' in variables.own"
      messageExpression: "'batchline.dev/answer must begin with your own user name, ' + request.userInfo.username"
      reason: Forbidden
    - expression: >-
        variables.isNew || !variables.isRun || (
          variables.now.all(key, key == 'batchline.dev/answer' || variables.now[?key] == variables.before[?key]) &&
          variables.before.all(key, key == 'batchline.dev/answer' || key in variables.now) &&
          object.spec == oldObject.spec && object.metadata.?labels == oldObject.metadata.?labels &&
          object.metadata.?finalizers == oldObject.metadata.?finalizers &&
          object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences
        ) || !variables.mayApprove || variables.mayCreate
      message: one who may approve a run but not create it can change only batchline.dev/answer
      reason: Forbidden
    # So whoever starts a run with no name is known not to be among those who could approve it.
    - expression: >-
        (variables.isNew
          ? !variables.isRun || 'batchline.dev/submitted-by' in variables.own || variables.isCopy
          : variables.asked.all(key, !(key in ['batchline.dev/restart', 'batchline.dev/backfill']) || key in variables.named)
        ) || !variables.excludesSubmitters || !variables.mayApprove
      messageExpression: >-
        'it has an approval with notSubmitter, and you may approve, so give your name: use batchline submit, restart or backfill, ' +
          'or create it with the annotation batchline.dev/submitted-by: ' + request.userInfo.username
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-purges
  labels: {{- include "batchline.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods, pods/status], resourceNames: [batchline-joblogs]}
  variables:
    - name: now
      expression: object.metadata.?annotations.orValue({})
    - name: before
      expression: "request.operation == 'CREATE' ? {} : oldObject.metadata.?annotations.orValue({})"
  validations:
    - expression: >-
        variables.now.all(key, !key.startsWith('purge-by.batchline.dev/') || variables.now[?key] == variables.before[?key] ||
          variables.now[key].split('\n', 2)[0] == request.userInfo.username)
      messageExpression: "'a purge-by annotation must begin with your own user name, ' + request.userInfo.username"
      reason: Forbidden
{{- range list "requests" "purges" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}-{{ . }}
  labels: {{- include "batchline.labels" $ | nindent 4 }}
spec:
  policyName: {{ $name }}-{{ . }}
  validationActions: [Deny]
{{- end }}
{{- end }}
