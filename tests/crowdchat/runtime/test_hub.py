import asyncio
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import AsyncMock

from django.db import connection

from crowdchat.runtime.web.hub import Hub
from tests.support.world import eventually


def test_once_it_listens_no_dead_connection_is_left_for_a_page_to_wait_on(database):
    pool = connection.pool
    with connection.cursor() as cursor:
        held = [pool.getconn() for _ in range(5)]
        pids = [each.info.backend_pid for each in held]
        for each in held:
            pool.putconn(each)
        cursor.execute("SELECT pg_terminate_backend(pid, 60000) FROM unnest(%s::int[]) pid", [pids])
    hub = Hub()
    hub._report = hub._beat = AsyncMock()  # a report would use the pool, and so find them too

    async def listen():
        hub.start()
        try:
            await asyncio.to_thread(eventually, lambda: all(each.closed for each in held))
        finally:
            await hub._pool.close()
            await hub._express.close()

    with ThreadPoolExecutor(1) as apart:  # Playwright may hold this thread's loop
        apart.submit(asyncio.run, listen()).result()
    assert pool.get_stats()["connections_lost"] >= 5
