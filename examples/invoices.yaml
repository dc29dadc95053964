# Checks a month's invoices, and ends with code 4 if some were rejected, or 8 if too many were.
apiVersion: batchline.dev/v1alpha1
kind: BatchJob
metadata:
  name: invoices
spec:
  application: billing
  run: invoices
  args: [--month, $(params.month), --tolerance, $(params.tolerance)]
  parameters: {month: "2026-12", tolerance: "5"}
  successCodes: [0, 4]
  timeoutSeconds: 300
  resources:
    limits: {memory: 128Mi}
  source:
    invoices.py: |
      import argparse
      import logging
      import random

      import batchline

      log = logging.getLogger("invoices")


      def main():
          parser = argparse.ArgumentParser()
          parser.add_argument("--month", required=True)
          parser.add_argument("--tolerance", type=int, required=True)
          options = parser.parse_args()
          logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")

          dice = random.Random(options.month)
          cents = {f"INV-{number:04}": dice.randint(-200, 90_000) for number in range(1, 1001)}
          rejected = [invoice for invoice, amount in cents.items() if amount <= 0]
          for invoice in rejected:
              log.warning("%s has no positive amount", invoice)
          log.info("%d of %d invoices passed", len(cents) - len(rejected), len(cents))
          (batchline.context().print_dir / "rejected.txt").write_text("".join(f"{each}\n" for each in rejected))

          if len(rejected) > options.tolerance:
              return 8
          batchline.context().exit_status = "REJECTS" if rejected else "CLEAN"
          return 4 if rejected else 0
