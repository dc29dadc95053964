# Loads a CSV file into a database exactly once. Stop or kill the job at any point, and restart it.
apiVersion: batchline.dev/v1alpha1
kind: BatchJob
metadata:
  name: load
spec:
  parameters: {rows: "1000000"}
  steps:
    - {name: export, run: "load:export", args: [$(params.rows)]}
    - {name: load, run: "load:load"}
    - {name: copy, run: "load:copy"}
  source:
    load.py: |
      import sqlite3

      import batchline

      job = batchline.context()


      def export(args):
          def order(number):
              return {"id": number, "cents": "?" if number % 100_000 == 7 else number * 7919 % 100_000}

          batchline.process(range(int(args[0])), order, batchline.CsvWriter(job.work_dir / "orders.csv"))


      def load():
          database = sqlite3.connect(job.work_dir / "shop.db")
          database.execute("CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY, cents INTEGER)")
          counts = batchline.process(
              batchline.CsvReader(job.work_dir / "orders.csv"),
              lambda row: (int(row["id"]), int(row["cents"])),
              batchline.DatabaseWriter(database, "INSERT INTO orders VALUES (?, ?)"),
              size=5000,
              skip=ValueError,
              totals={"cents": lambda order: order[1]},
          )
          (job.print_dir / "loaded.txt").write_text(f"{counts.written} orders, {counts.totals['cents']} cents\n")


      def copy():
          database = sqlite3.connect(job.work_dir / "shop.db")
          batchline.process(
              batchline.QueryReader(database, "SELECT id, cents FROM orders", key="id"),
              lambda row: row if row["cents"] >= 99_000 else None,
              batchline.JsonLinesWriter(job.print_dir / "large-orders.jsonl"),
              size=5000,
          )
