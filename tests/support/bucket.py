import uuid
from contextlib import contextmanager

import boto3
from moto.server import ThreadedMotoServer


@contextmanager
def emulated_bucket():
    """The bucket, and the variables that make crowdchat use it."""
    emulator = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    emulator.start()
    try:
        endpoint = "http://{}:{}".format(*emulator.get_host_and_port())
        keys = {"aws_access_key_id": "dummy", "aws_secret_access_key": "dummy"}
        s3 = boto3.resource("s3", endpoint_url=endpoint, region_name="us-east-1", **keys)
        bucket = s3.create_bucket(Bucket=uuid.uuid4().hex)
        variables = {name.upper(): value for name, value in keys.items()} | {
            "AWS_DEFAULT_REGION": "us-east-1"
        }
        yield bucket, variables | {"CROWDCHAT_S3_BUCKET": bucket.name, "CROWDCHAT_S3_ENDPOINT_URL": endpoint}
    finally:
        emulator.stop()
