//! What the model lends to one end: a virtual clock, tasks and sockets.

use std::fmt;
use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use pqlab_link::{Both, Direction};
use pqlab_traffic::{Boxed, Host, Socket, Spawner, Stream};
use quinn::{AsyncTimer, AsyncUdpSocket, Runtime};

use super::end::Call;
use super::socket::TcpSocket;
use super::stream::{ModelListener, ModelStream};
use super::udp::ModelUdp;
use super::{Connection, Shared, address_of, port_at};
use crate::tcp::Settings;

/// A suite sets the server's first window. The client keeps Linux's.
const CLIENT_INITIAL_WINDOW: u64 = 10;

pub(crate) struct ModelHost {
    pub(crate) world: Shared,
    pub(crate) end: Direction,
    pub(crate) spawner: Spawner,
    /// The instant that stands for virtual time zero.
    pub(crate) epoch: Instant,
}

impl ModelHost {
    pub(crate) fn listen(&self, settings: Settings) -> (SocketAddr, Socket) {
        let port = self.world.lock().open_port(Some(settings));
        let world = self.world.clone();
        (
            address_of(port),
            Socket::Tcp(Box::new(ModelListener { world, port })),
        )
    }

    pub(crate) fn bind(&self) -> (SocketAddr, Arc<dyn AsyncUdpSocket>) {
        let port = self.world.lock().open_port(None);
        let (world, end) = (self.world.clone(), self.end);
        (address_of(port), Arc::new(ModelUdp { world, port, end }))
    }

    fn start_connecting(&self, server: SocketAddr) -> Option<ModelStream> {
        let mut world = self.world.lock();
        let port = port_at(server)?;
        let settings = world.ports.get(port)?.settings?;
        let id = world.connections.len();
        world.connections.push(Connection {
            sockets: Both {
                up: TcpSocket::new(Settings {
                    initial_window: CLIENT_INITIAL_WINDOW,
                    ..settings
                }),
                down: TcpSocket::new(settings),
            },
            pipes: Both::default(),
            waits_at: Some(port),
        });
        world.ends[self.end].call(Call::Connect(id));
        Some(ModelStream {
            world: self.world.clone(),
            id,
            end: self.end,
        })
    }
}

impl Host for ModelHost {
    fn runtime(self: Arc<Self>) -> Arc<dyn Runtime> {
        self
    }

    fn connect(&self, server: SocketAddr) -> Boxed<io::Result<Box<dyn Stream>>> {
        let stream = self.start_connecting(server);
        Box::pin(async move {
            let stream = stream.ok_or(ErrorKind::ConnectionRefused)?;
            poll_fn(|context| stream.poll_connected(context)).await?;
            Ok(Box::new(stream) as Box<dyn Stream>)
        })
    }

    fn udp_towards(&self, _: SocketAddr) -> io::Result<Arc<dyn AsyncUdpSocket>> {
        Ok(self.bind().1)
    }
}

impl Runtime for ModelHost {
    fn new_timer(&self, deadline: Instant) -> Pin<Box<dyn AsyncTimer>> {
        self.spawner.timer(deadline)
    }

    fn spawn(&self, task: Boxed<()>) {
        self.spawner.spawn(task);
    }

    fn wrap_udp_socket(&self, _: std::net::UdpSocket) -> io::Result<Arc<dyn AsyncUdpSocket>> {
        Err(io::Error::new(
            ErrorKind::Unsupported,
            "the model uses no real socket",
        ))
    }

    fn now(&self) -> Instant {
        self.epoch + Duration::from(self.world.lock().ends[self.end].now())
    }
}

impl fmt::Debug for ModelHost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ModelHost({:?})", self.end)
    }
}
