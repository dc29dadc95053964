apiVersion: batchline.dev/v1alpha1
kind: BatchJob
metadata:
  name: hello
spec:
  run: hello
  args: [world]
  source:
    hello.py: |
      def main(args):
          print("hello", args[0])
