async def sql(session, statement):
    """On the session's own connection."""
    return await session._rows(statement)
