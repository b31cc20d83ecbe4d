//! A TCP connection, shared by its reader and its pump, which run in one task.

use std::{cell::RefCell, rc::Rc};

use tokio::net::TcpStream;

use crate::api::admission::Place;

pub type SharedTcp = Rc<RefCell<Tcp>>;

pub struct Tcp {
    pub stream: TcpStream,
    pub place: Place,
}
