from evaluation.jobs.queue import JobSummary


def job_progress(job: JobSummary) -> str:
    if job["state"] == "done":
        return "done"
    so_far = f", {job['step'].lower()} {job['done']:,} of {job['total']:,}" if job["total"] else ""
    return f"{job['state']}{so_far}" + (f": {job['error']}" if job["error"] else "")
