import batchline


class Table(batchline.Writer):
    """A writer into memory, with transactions and unique rows.

    It refuses a duplicate as it is written or, if `deferred`, at the commit. With "both", it refuses even
    numbers as they are written, and odd ones at the commit.
    """

    def __init__(self, rows=(), *, deferred=False, before_commit=lambda: None):
        self.rows, self.held, self.progress = dict.fromkeys(rows), {}, None
        self.deferred, self.before_commit = deferred, before_commit
        self.inserts = self.commits = 0
        self.fault = None

    def recover(self, key, rank):
        self.rollback()
        return self.progress

    def write(self, items):
        self.inserts += len(items)
        for item in items:
            if item in self.rows or item in self.held:
                self.fault = KeyError(item)
                if self.deferred is False or (self.deferred == "both" and item % 2 == 0):
                    raise self.fault
            self.held[item] = None

    def rollback(self):
        self.held, self.fault = {}, None

    def commit(self, progress):
        self.before_commit()
        if fault := self.fault:
            self.rollback()
            raise batchline.CommitRefusedError(fault)
        self.rows.update(self.held)
        self.held, self.progress, self.commits = {}, progress, self.commits + 1
