use billing::{Billing, desk};
use runbook_harness::prelude::*;

runbooks!("desk.*");

async fn start(listener: TcpListener) -> Result<Server> {
    Ok(Server::new(axum::serve(listener, Billing::open()?.router().merge(desk("")))))
}

async fn start_mocked(listener: TcpListener, api: String) -> Result<Server> {
    Ok(Server::new(axum::serve(listener, desk(&api))))
}

runbook_harness::main!(Harness::new().in_process(start).mocked(start_mocked));
