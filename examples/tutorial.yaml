# The job of docs/tutorial.md. It fails at the fourth invoice, until `currencies` includes CHF.
apiVersion: batchline.dev/v1alpha1
kind: BatchJob
metadata:
  name: billing
spec:
  parameters: {currencies: "EUR,USD"}
  steps:
    - {name: fetch, run: "billing:fetch"}
    - {name: send, run: "billing:send"}
  source:
    billing.py: |
      import batchline

      job = batchline.context()


      def fetch():
          (job.work_dir / "invoices.txt").write_text("EUR USD EUR CHF EUR")
          print("fetched 5 invoices")


      def send():
          invoices = (job.work_dir / "invoices.txt").read_text().split()
          done = job.checkpoint or 0
          for number, currency in enumerate(invoices[done:], done + 1):
              if currency not in job.parameters["currencies"].split(","):
                  raise ValueError(f"invoice {number} is in {currency}, which is not in currencies")
              print("sent invoice", number)
              job.commit(number)
