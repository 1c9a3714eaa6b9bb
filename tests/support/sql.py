async def sql(session, statement):
    """On the session's own connection."""
    return await session._in_thread(session._rows, statement)
