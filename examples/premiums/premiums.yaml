# Loads a partner's file, adds it up by branch, and reconciles that with the file's trailer. See README.md.
apiVersion: batchline.dev/v1alpha1
kind: BatchJob
metadata:
  name: premiums
spec:
  steps:
    - {name: load, run: "premiums:load"}
    - {name: add-up, run: "premiums:add_up", partitions: {over: load, parallelism: 2}}
    - {name: reconcile, run: "premiums:reconcile"}
  source:
    premiums.py: |
      from decimal import Decimal

      import batchline
      from batchline import Field

      job = batchline.context()

      HEADER = [Field.constant("H"), Field.date("made")]
      PREMIUM = [
          Field.constant("D"),
          Field.text("branch", 4),
          Field.integer("policy", 8),
          Field.date("due"),
          Field.decimal("amount", 9, places=2),
      ]
      TRAILER = [Field.constant("T"), Field.count("records", 7), Field.total("total", 13, of="amount")]


      def partner_file():
          return batchline.FixedWidthReader(job.work_dir / "premiums.dat.gz", PREMIUM, header=HEADER, trailer=TRAILER)


      def load():
          """Loads the file, and any mended rejects that came with it. Its result is the list of branches."""
          job.result = job.result or []  # Each commit saves it, so a resume keeps the branches seen so far.

          def note_branch(premium):
              if premium["branch"] not in job.result:
                  job.result.append(premium["branch"])
              return premium

          loaded, mended = job.work_dir / "premiums.jsonl", job.work_dir / "load.rejects.jsonl"
          batchline.process(partner_file(), note_branch, batchline.JsonLinesWriter(loaded), skip=batchline.DataError)
          if mended.exists():
              reader = batchline.RejectsReader(mended, parse=partner_file().parse)
              batchline.process(reader, note_branch, batchline.JsonLinesWriter(loaded))
          job.result.sort()


      def add_up():
          """Runs once for each branch, which is `job.item`."""
          branch = job.item
          counts = batchline.process(
              batchline.JsonLinesReader(job.work_dir / "premiums.jsonl", share=False),
              lambda premium: premium if premium["branch"] == branch else None,
              lambda premiums: None,
              totals={"amount": lambda premium: Decimal(premium["amount"])},
          )
          job.result = {"branch": branch, "premiums": counts.written, "amount": str(counts.totals["amount"])}


      def reconcile():
          """Writes the report only if the branches add up to what the partner says it sent."""
          branches, trailer = job.result_of("add-up"), partner_file().trailer
          count = sum(branch["premiums"] for branch in branches)
          amount = sum(Decimal(branch["amount"]) for branch in branches)
          print(f"Loaded {count} premiums of {amount}. The trailer has {trailer['records']} of {trailer['total']}.")
          if (count, amount) != (trailer["records"], trailer["total"]):
              job.exit_status = "OUT_OF_BALANCE"
              return 8
          rows = [*branches, {"branch": "ALL", "premiums": count, "amount": amount}]
          batchline.process(rows, None, batchline.CsvWriter(job.print_dir / "branches.csv"))
