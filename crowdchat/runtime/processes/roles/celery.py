from crowdchat.background.workers import run_celery_worker


def main() -> None:
    run_celery_worker("--pool=solo")
