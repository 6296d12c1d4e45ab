"""A live review that we rank: from the search results to the PRISMA numbers."""
