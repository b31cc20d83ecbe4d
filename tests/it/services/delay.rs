//! Makes a database on loopback seem far away.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use super::database::Database;

impl Database {
    /// Creates an empty database, and returns its own URL and that of a proxy that adds `round_trip` to each exchange.
    /// The proxy lasts as long as this process.
    pub fn distant_url(&self, round_trip: Duration) -> (String, String) {
        let (url, port, listener) = (self.fresh_url(), self.service.port, TcpListener::bind("127.0.0.1:0").unwrap());
        let distant = url.replace(&format!(":{port}/"), &format!(":{}/", listener.local_addr().unwrap().port()));
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                if let Ok(server) = TcpStream::connect(("127.0.0.1", port)) {
                    relay(client.try_clone().unwrap(), server.try_clone().unwrap(), round_trip / 2);
                    relay(server, client, round_trip / 2);
                }
            }
        });
        (url, distant)
    }
}

/// One thread reads and another writes, so that the delay does not limit the bandwidth.
fn relay(mut from: TcpStream, mut to: TcpStream, delay: Duration) {
    let (send, receive) = mpsc::channel();
    _ = to.set_nodelay(true);
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            _ = send.send((Instant::now() + delay, buffer[..length].to_vec()));
        }
    });
    thread::spawn(move || {
        _ = receive.iter().try_for_each(|(due, bytes): (Instant, Vec<u8>)| {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&bytes)
        });
        _ = to.shutdown(Shutdown::Both);
    });
}
