from crowdchat.background.workers import PARTNER_QUEUE


def main() -> None:
    PARTNER_QUEUE.run_worker(until_idle=True)
