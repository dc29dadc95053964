# A month's payroll on generated timesheets. README.md has things to try.
apiVersion: batchline.dev/v1alpha1
kind: BatchChain
metadata:
  name: payroll
spec:
  parameters:
    month: "2026-12"
    employees: "4000"
    faulty: "6" # How many of the generated timesheets are invalid.
    tolerance: "10" # How many timesheets may be rejected before the run fails.
    pause: "0" # Seconds for each payslip. Raise it to have time to stop the run.
  jobs:
    - name: extract
      job:
        run: extract
        args: [$(params.month), $(params.employees), $(params.faulty)]
        sourceFrom: &code {configMap: payroll-code}
    - name: validate
      job:
        run: validate
        args: [$(params.tolerance)]
        sourceFrom: *code
        successCodes: [0, 4]
      transitions:
        - {when: EMPTY, finish: Completed, exitStatus: NOTHING_TO_PAY}
        - {whenEndCode: 0-4, next: calculate}
        - {whenEndCode: ">=8", finish: Failed, exitStatus: BAD_TIMESHEETS}
    - name: calculate
      job:
        sourceFrom: *code
        steps:
          - name: pay
            run: calculate
            partitions: {count: $(jobs.validate.main.batches), parallelism: 2}
            retry: {limit: 2, backoffSeconds: 5}
          - name: total
            run: reports:total
    - name: reports
      split: [bank, ledger]
  flows:
    - name: bank
      jobs:
        - name: transfers
          job: {run: "reports:transfers", sourceFrom: *code}
    - name: ledger
      jobs:
        - name: departments
          job: {run: "reports:departments", sourceFrom: *code, args: [$(jobs.calculate.total.cents)]}
  finally:
    - name: notice
      job:
        run: notice
        args: [$(job.phase), $(job.endCode), $(job.exitStatus), $(job.failedStep)]
        sourceFrom: *code
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: payroll-code
data:
  extract.py: |
    import random

    import batchline

    DEPARTMENTS = ["Assembly", "Finance", "Sales, export", "Shipping"]


    def timesheets(month, employees, faulty):
        dice = random.Random(month)
        spoiled = set(dice.sample(range(employees), faulty))
        for number in range(employees):
            yield {
                "employee": f"E{number + 1:05}",
                "department": dice.choice(DEPARTMENTS),
                "hours": dice.choice(["", "n/a", "1600"]) if number in spoiled else dice.randint(80, 190),
                "rate_cents": dice.randint(1400, 6500),
            }


    def main(args):
        month, employees, faulty = args
        output = batchline.context().work_dir / "timesheets.csv"
        writer = batchline.CsvWriter(output, ["employee", "department", "hours", "rate_cents"])
        counts = batchline.process(timesheets(month, int(employees), int(faulty)), None, writer)
        print(f"{counts.written} timesheets for {month}")
  validate.py: |
    import math

    import batchline


    def checked(row):
        if not 0 <= int(row["hours"]) <= 300:
            raise ValueError(f"{row['hours']} hours do not fit in a month")
        return row


    def main(args):
        """Ends with 0 if all is clean, 4 if some timesheets were rejected, and 8 if too many were."""
        job = batchline.context()
        counts = batchline.process(
            batchline.CsvReader(job.work_dir / "timesheets.csv"),
            checked,
            batchline.JsonLinesWriter(job.work_dir / "valid.jsonl"),
            skip=ValueError,
            skip_limit=None,
        )
        print(f"{counts.written} timesheets passed, and {counts.skipped} are in the rejects file")
        job.outputs["batches"] = str(math.ceil(counts.written / 1000))
        if not counts.read:
            return "EMPTY"
        return 8 if counts.skipped > int(args[0]) else 4 if counts.skipped else 0
  calculate.py: |
    import time

    import batchline


    def payslip(row):
        time.sleep(float(batchline.context().parameters["pause"]))
        hours, rate = int(row["hours"]), int(row["rate_cents"])
        gross = hours * rate + max(0, hours - 160) * rate // 2
        tax = max(0, gross - 100_000) * 28 // 100
        return {"employee": row["employee"], "department": row["department"], "gross": gross, "net": gross - tax}


    def main():
        job = batchline.context()
        counts = batchline.process(
            batchline.JsonLinesReader(job.work_dir / "valid.jsonl", share=True),
            payslip,
            batchline.JsonLinesWriter(job.work_dir / f"payslips.{job.partition:04}.jsonl"),
            size=100,
        )
        print(f"{counts.written} payslips")
  reports.py: |
    import json
    from collections import Counter

    import batchline


    def payslips():
        for path in sorted(batchline.context().work_dir.glob("payslips.*.jsonl")):
            with path.open(encoding="utf-8") as lines:
                yield from map(json.loads, lines)


    def total():
        batchline.context().outputs["cents"] = str(sum(slip["gross"] for slip in payslips()))


    def transfers():
        counts = batchline.process(
            payslips(),
            lambda slip: {"employee": slip["employee"], "amount": f"{slip['net'] // 100}.{slip['net'] % 100:02}"},
            batchline.CsvWriter(batchline.context().print_dir / "transfers.csv"),
        )
        print(f"{counts.written} transfers for the bank")


    def departments(args):
        gross = Counter()
        for slip in payslips():
            gross[slip["department"]] += slip["gross"]
        if gross.total() != int(args[0]):
            raise ValueError(f"the departments add up to {gross.total()} cents, not {args[0]}")
        report = "".join(f"{name:<16}{cents / 100:>16,.2f}\n" for name, cents in sorted(gross.items()))
        (batchline.context().print_dir / "departments.txt").write_text(report, encoding="utf-8")
        print(report, end="")
  notice.py: |
    import batchline


    def main(args):
        phase, end_code, exit_status, failed = args
        month = batchline.context().parameters["month"]
        detail = f"{failed} failed with {exit_status}" if failed else f"end code {end_code or 'none'}"
        print(f"To the payroll office: the run for {month} is {phase} ({detail}).")
