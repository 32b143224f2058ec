"""The observer: what a process is, what it holds, and how far it trains. daemon/launch/observed.hpp has the format."""
