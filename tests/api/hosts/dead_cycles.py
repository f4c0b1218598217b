"""Finalisers in a dead cycle may use a VM, its arrays and its program in any order, and may bring them back to life."""

import gc

import cinbox

SOURCE = "extern function log() -> int  function first(int[] a) -> int { return a[0] + log() }"
survivors, outcomes = [], set()


class User:
    def __del__(self):
        self.use()
        survivors.append(self)

    def use(self):
        service = self.service
        service.array[0] += 1
        assert cinbox.VM(service.program, host={"log": int}).call("first", [2]) == 2
        try:
            outcomes.add(service.vm.call("first", [5]))
        except cinbox.Error as error:
            outcomes.add(error.message)


class Service:
    def __init__(self, user_first):
        user = User() if user_first else None
        self.program = cinbox.compile(SOURCE)
        self.vm = cinbox.VM(self.program, host={"log": self.log})
        self.array = self.vm.array("int", 4)
        self.user = user or User()
        self.user.service = self

    def log(self):
        return 1


for count in range(0, 1400, 25):  # Young collections come at every stage, and reorder the objects.
    junk = [[] for _ in range(count)]
    Service(user_first=count % 2)
    gc.collect()
    user = survivors.pop()
    user.use()
    assert user.service.array[0] == 2
assert outcomes == {6, "The VM is closed"}, outcomes
Service(user_first=False)  # It is left for the end of the process.
