//! Launchers: how one is chosen, and builds through the real sccache and ccache. See
//! docs/sccache.md for what the ignored tests need.

mod ccache;
mod checkout;
mod distributed;
mod server;
mod shared;
mod variables;
