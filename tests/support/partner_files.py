"""A job that makes a compressed EBCDIC file, and loads it in partitions, while its steps are killed."""

from tests.support import app

CODE = """
    import batchline, gzip, os, signal
    from batchline import Field
    from decimal import Decimal

    FIELDS = [Field.integer("n", 5), Field.decimal("amount", 7, places=2, sign="overpunch")]
    TRAILER = [Field.constant("T"), Field.count("records", 5), Field.total("total", 11, of="amount")]
    FORM = {"trailer": TRAILER, "encoding": "cp037", "line_end": ""}
    job = batchline.context()

    def dying(items):
        def processor(item):
            if job.attempt == 1 and next(items, None) is None:
                os.kill(os.getpid(), signal.SIGKILL)
            return item
        return processor

    def make():
        rows = ({"n": n, "amount": Decimal(-n) / 100} for n in range(900))
        writer = batchline.FixedWidthWriter(job.work_dir / "in.gz", FIELDS, **FORM)
        batchline.process(rows, dying(iter(range(450))), writer, size=100)

    def load():
        reader = batchline.FixedWidthReader(job.work_dir / "in.gz", FIELDS, share=True, **FORM)
        writer = batchline.CsvWriter(job.work_dir / f"{job.partition}.csv.gz")
        batchline.process(reader, dying(iter(range(250))), writer, size=100)

    def check():
        files = [gzip.open(job.work_dir / f"{each}.csv.gz", "rt") for each in (0, 1)]
        lines = [line for file in files for line in list(file)[1:]]
        assert [int(line.split(",")[0]) for line in lines] == list(range(900))
        trailer = batchline.FixedWidthReader(job.work_dir / "in.gz", FIELDS, **FORM).trailer
        return f"{sum(Decimal(line.split(',')[1]) for line in lines)} of {trailer['total']}"
"""
RECONCILED = "-4045.50 of -4045.50"


def killed_load(**spec):
    retry = {"limit": 1, "backoffSeconds": 0}
    steps = [
        {"name": "make", "run": "app:make", "retry": retry},
        {"name": "load", "run": "app:load", "retry": retry, "partitions": {"count": 2}},
        {"name": "check", "run": "app:check"},
    ]
    return {"source": app(CODE)["source"], "steps": steps, **spec}
