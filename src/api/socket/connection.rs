//! A TCP connection, shared by its reader and its pump, which run in one task.

use std::{cell::RefCell, rc::Rc};

use tokio::net::TcpStream;

pub type SharedTcp = Rc<RefCell<TcpStream>>;
