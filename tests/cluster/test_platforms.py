from tests.support import printed
from tests.support.pod_policies import (
    AUTOPILOT,
    GROUP,
    LINUX,
    OPENSHIFT,
    USER,
    assign_users,
    demanding,
    findings,
)


def test_a_job_runs_with_no_setting_under_the_rules_of_openshift_and_autopilot(own_ns):
    ns, script = own_ns, 'id -u; id -G; touch "$BATCHLINE_WORK_DIR/file" "$HOME/file"'
    with demanding(ns, OPENSHIFT, AUTOPILOT, LINUX):
        assert findings(ns)["pods"]["verdict"] == "problem"
        assign_users(ns)
        status = ns.run("job", {"command": ["sh", "-ec", script], "workDirMode": "Shared"})
    assert status["phase"] == "Completed", status
    user, groups = printed(ns.joblog(status))
    assert (user, str(GROUP) in groups.split()) == (str(USER), True)
