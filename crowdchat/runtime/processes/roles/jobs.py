from crowdchat.background.workers import JOB_QUEUE


def main() -> None:
    JOB_QUEUE.run_worker(until_idle=True)
