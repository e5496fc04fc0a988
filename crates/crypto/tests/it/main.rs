mod catalogue;
mod chains;
mod handshakes;
mod keys;
mod openssl;
mod support;
mod vectors;
