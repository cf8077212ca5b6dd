import time


def wait_until(predicate):
    """Poll `predicate` and return its first truthy result. Time out after 300 seconds."""
    for _ in range(1500):
        if result := predicate():
            return result
        time.sleep(0.2)
    raise TimeoutError
