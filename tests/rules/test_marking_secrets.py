"""How a pod tells its runner which variables come from Secrets."""

from batchline_operator.control.pods.secret_marking import mark_secrets


def test_the_copy_of_a_secret_variable_has_a_name_that_a_shell_passes_on():
    container = {"env": [{"name": "DB", "valueFrom": {"secretKeyRef": {"name": "db", "key": "db-pass.txt"}}}]}
    mark_secrets(container, [])
    assert [each["name"] for each in container["env"]] == ["DB", "BATCHLINE_SECRET_KEY_0_db_pass_txt"]


def test_of_the_runners_own_volume_only_the_token_is_secret():
    container = {"volumeMounts": [{"name": "own", "mountPath": "/batchline/runner"}]}
    mark_secrets(container, [{"name": "own", "projected": {"sources": [{"serviceAccountToken": {}}]}}])
    assert container["env"] == [{"name": "BATCHLINE_SECRETS_IN", "value": "/batchline/runner/token"}]
