# A small insurer's night, on generated data. README.md has the graph, and things to try.
apiVersion: batchline.dev/v1alpha1
kind: BatchSchedule
metadata:
  name: night
spec:
  schedule: "0 22 * * *"
  timeZone: Europe/London
  calendar: {holidays: [GB-ENG]}
  overlap: InOrder # A night starts only once the one before has completed.
  dueBy: "06:00"
  notify: [{to: night-desk, events: [Failed, Late, Completed]}]
  chain:
    parameters:
      exchange: /tmp/night-exchange # The folder that the night shares with the bank and with month-end.
      claimLimit: "100000" # A larger claim fails `reserves`.
    defaults:
      sourceFrom: {configMap: night-code}
    jobs:
      - {name: policies, after: [], jobFrom: extract, parameters: {table: policies}}
      - {name: claims, after: [], jobFrom: extract, parameters: {table: claims}}
      - {name: payments, after: [], jobFrom: extract, parameters: {table: payments}}
      - name: rates
        after: []
        job:
          steps:
            - name: arrival
              wait:
                file: $(params.exchange)/rates-$(params.scheduledDate).json
                everySeconds: 5 # Seconds, so that you can watch it. A real night would use minutes.
                stableSeconds: 1
                timeoutSeconds: 14400
            - {name: load, run: "night:rates", args: [$(steps.arrival.path)]}
          podTemplate: &with-exchange
            spec:
              containers: [{name: runner, volumeMounts: [{name: exchange, mountPath: /tmp/night-exchange}]}]
              volumes: [{name: exchange, persistentVolumeClaim: {claimName: night-exchange}}]
      - {name: reserves, after: [claims, policies], job: {run: "night:reserves"}}
      - {name: premiums, after: [policies, rates], job: {run: "night:premiums"}}
      - {name: reinsurance, after: [reserves], job: {run: "night:reinsurance"}}
      - {name: commissions, after: [premiums], job: {run: "night:commissions"}}
      - {name: arrears, after: [premiums, payments], job: {run: "night:arrears"}}
      - {name: reminders, after: [arrears], job: {run: "night:reminders"}}
      - name: ledger
        after: [reinsurance, commissions, arrears]
        job: {run: "night:ledger", podTemplate: *with-exchange}
---
# On the month's last working day, once that day's night has completed.
apiVersion: batchline.dev/v1alpha1
kind: BatchSchedule
metadata:
  name: month-end
spec:
  schedule: "0 23 * * *"
  timeZone: Europe/London
  calendar: {holidays: [GB-ENG]}
  workday: -1
  notify: [{to: night-desk}]
  job:
    parameters: {exchange: /tmp/night-exchange}
    sourceFrom: {configMap: night-code}
    steps:
      - {name: night, wait: {schedule: night}}
      - {name: close, run: "night:close_month"}
    podTemplate:
      spec:
        containers: [{name: runner, volumeMounts: [{name: exchange, mountPath: /tmp/night-exchange}]}]
        volumes: [{name: exchange, persistentVolumeClaim: {claimName: night-exchange}}]
---
# A stored job, with no times of its own. The night runs it three times, by `jobFrom`.
apiVersion: batchline.dev/v1alpha1
kind: BatchSchedule
metadata:
  name: extract
spec:
  job:
    parameters: {table: policies}
    sourceFrom: {configMap: night-code}
    run: "outside:extract"
    args: [$(params.table), $(params.scheduledDate)]
---
# Stands in for the bank. Run it to make a date's file of exchange rates arrive.
apiVersion: batchline.dev/v1alpha1
kind: BatchSchedule
metadata:
  name: bank
spec:
  job:
    parameters: {exchange: /tmp/night-exchange}
    sourceFrom: {configMap: night-code}
    run: "outside:send_rates"
    args: [$(params.exchange)/rates-$(params.scheduledDate).json]
    podTemplate:
      spec:
        containers: [{name: runner, volumeMounts: [{name: exchange, mountPath: /tmp/night-exchange}]}]
        volumes: [{name: exchange, persistentVolumeClaim: {claimName: night-exchange}}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: night-exchange
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 10Mi}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: night-code
data:
  night.py: |
    """The night's jobs. Each reads what those before it saved. Amounts are by policy."""
    import json
    from pathlib import Path

    import batchline

    job = batchline.context()
    DATE, EXCHANGE = job.parameters["scheduledDate"], Path(job.parameters["exchange"])


    def load(name):
        return json.loads((job.work_dir / f"{name}.json").read_text())


    def save(name, amounts):
        (job.work_dir / f"{name}.json").write_text(json.dumps(amounts))
        print(f"{name}: {len(amounts)} rows")


    def rates(args):
        save("rates", json.loads(Path(args[0]).read_text()))


    def reserves():
        policies, claims, limit = load("policies"), load("claims"), int(job.parameters["claimLimit"])
        for policy, claim in claims.items():
            if claim > limit:
                raise ValueError(f"the claim of {claim} on {policy} is over the limit of {limit}")
        save("reserves", {policy: claim - policies[policy]["excess"] for policy, claim in claims.items()})


    def premiums():
        rate, policies = load("rates"), load("policies")
        save("premiums", {name: round(p["premium"] * rate[p["currency"]]) for name, p in policies.items()})


    def reinsurance():
        save("reinsurance", {policy: held // 2 for policy, held in load("reserves").items() if held > 5000})


    def commissions():
        save("commissions", {policy: premium // 10 for policy, premium in load("premiums").items()})


    def arrears():
        paid = load("payments")
        save("arrears", {policy: due for policy, due in load("premiums").items() if policy not in paid})


    def reminders():
        lines = [f"{policy}: please pay {due}.\n" for policy, due in load("arrears").items()]
        (job.print_dir / "reminders.txt").write_text("".join(lines))
        print(f"{len(lines)} reminders")


    def ledger():
        accounts = ("premiums", "commissions", "arrears", "reserves", "reinsurance")
        totals = {account: sum(load(account).values()) for account in accounts}
        (EXCHANGE / f"ledger-{DATE}.json").write_text(json.dumps(totals))
        (job.print_dir / "ledger.json").write_text(json.dumps(totals))
        print(f"{DATE} is posted: {totals}")


    def close_month():
        days = [json.loads(path.read_text()) for path in EXCHANGE.glob(f"ledger-{DATE[:7]}-*.json")]
        report = f"{DATE[:7]} is closed. Nights: {len(days)}. Premiums: {sum(day['premiums'] for day in days)}."
        (job.print_dir / "month.txt").write_text(f"{report}\n")
        print(report)
  outside.py: |
    """Stand-ins for the systems that the night gets its data from."""
    import json
    import random
    from pathlib import Path

    import batchline

    POLICIES = [f"P{number:03}" for number in range(200)]


    def extract(args):
        table, date = args
        dice = random.Random(table + date)
        if table == "policies":
            terms = {"premium": range(200, 900), "excess": [100, 250], "currency": ["GBP", "EUR"]}
            rows = {policy: {key: dice.choice(terms[key]) for key in terms} for policy in POLICIES}
        elif table == "claims":
            rows = {policy: dice.randint(500, 20000) for policy in dice.sample(POLICIES, 12)}
        else:
            rows = dict.fromkeys(dice.sample(POLICIES, 185), date)
        (batchline.context().work_dir / f"{table}.json").write_text(json.dumps(rows))
        print(f"{table}: {len(rows)} rows")


    def send_rates(args):
        path = Path(args[0])
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps({"GBP": 1, "EUR": 0.85}))
        print(f"sent {path.name}")
