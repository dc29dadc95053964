# Keeps a runner up, with its imports done, so that a job starts with no pod to wait for.
# Apply it with kubectl. To run the job again: batchline submit examples/pool.yaml --wait
apiVersion: batchline.dev/v1alpha1
kind: BatchPool
metadata:
  name: quotes
spec:
  preload: [decimal, statistics] # With your own image: [pandas, billing.common]
  runners: {min: 1, max: 3}
  env:
    - {name: CURRENCY, value: EUR}
    - {name: REGION, value: anywhere}
---
apiVersion: batchline.dev/v1alpha1
kind: BatchJob
metadata:
  name: quote
spec:
  pool: quotes
  run: quote
  args: ["19.90", "24.50", "21.00"]
  env:
    - {name: REGION, value: north}
  source:
    quote.py: |
      import os
      import statistics
      from decimal import Decimal

      def main(args):
          price = statistics.median(map(Decimal, args))
          print(f"The quote for {os.environ['REGION']} is {price} {os.environ['CURRENCY']}")
