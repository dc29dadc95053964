# Empties a table and loads it, then works through a list of pending rows.
# To see a resume, make it fail with `batchline run examples/refresh.yaml --param failAt=650`,
# and then run it with `--restart --param failAt=none`.
apiVersion: batchline.dev/v1alpha1
kind: BatchJob
metadata:
  name: refresh
spec:
  parameters: {failAt: none}
  steps:
    - {name: load, run: "refresh:load"}
    - {name: label, run: "refresh:label"}
  source:
    refresh.py: |
      import sqlite3

      import batchline

      job = batchline.context()
      database = sqlite3.connect(job.work_dir / "shop.db")


      def clear():
          database.execute("CREATE TABLE IF NOT EXISTS stock (id INTEGER PRIMARY KEY, labels INTEGER)")
          database.execute("DELETE FROM stock")
          database.commit()


      def article(number):
          if str(number) == job.parameters["failAt"]:
              raise ConnectionError("the warehouse does not answer")
          return (number,)


      def load():
          print("Going on with the load" if job.resuming else "Beginning the load")
          job.once("clear", clear)  # Called directly, clear() would delete the committed rows on a restart.
          writer = batchline.DatabaseWriter(database, "INSERT INTO stock VALUES (?, 0)")
          batchline.process(range(1000), article, writer, size=100)


      def label():
          pending = database.execute("SELECT id FROM stock WHERE labels = 0").fetchall()
          writer = batchline.DatabaseWriter(database, "UPDATE stock SET labels = labels + 1 WHERE id = ?")
          batchline.process(batchline.PendingReader(pending, key=lambda row: row[0]), None, writer, size=100)
          stock = batchline.QueryReader(database, "SELECT id, labels FROM stock", key="id")
          batchline.process(stock, None, batchline.CsvWriter(job.print_dir / "stock.csv"))
