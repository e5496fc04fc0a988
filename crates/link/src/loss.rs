//! Which packet numbers are lost.

use rand::Rng;
use rand_chacha::ChaCha8Rng;

use crate::Probability;

/// A two-state Markov chain (Gilbert's model). It draws once a packet, so that packet `n` meets
/// the same fate in every trial with the same seed.
pub(crate) struct Losses {
    draws: ChaCha8Rng,
    after_delivery: f64,
    after_loss: f64,
    next_chance: f64,
}

impl Losses {
    pub(crate) fn new(loss: Probability, burst: Option<f64>, draws: ChaCha8Rng) -> Self {
        let loss = loss.get();
        let (after_delivery, after_loss) = match burst {
            Some(run) if loss > 0.0 && loss < 1.0 => (loss / (run * (1.0 - loss)), 1.0 - 1.0 / run),
            _ => (loss, loss),
        };
        // Starting from the long-run chance keeps handshakes as exposed as later packets.
        Self {
            draws,
            after_delivery,
            after_loss,
            next_chance: loss,
        }
    }

    pub(crate) fn next_is_lost(&mut self) -> bool {
        if self.after_delivery == 0.0 {
            return false;
        }
        let lost = f64::from(self.draws.next_u32()) < self.next_chance * 2f64.powi(32);
        self.next_chance = if lost {
            self.after_loss
        } else {
            self.after_delivery
        };
        lost
    }
}
