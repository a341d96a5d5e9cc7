"""`inbound check`: tests each link of a feed, and writes nothing."""
