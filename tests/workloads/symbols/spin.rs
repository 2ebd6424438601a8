// Spends some tens of milliseconds in a generic method.
#[inline(always)]
fn black_box<T: Copy>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&value) }
}

struct Mixer<T>(T);

impl<T: Into<u64> + Copy> Mixer<T> {
    #[inline(never)]
    fn churn(&self) -> u64 {
        (0..50_000_000).fold(1, |value: u64, _| black_box(value.wrapping_mul(33) ^ self.0.into()))
    }
}

fn main() {
    black_box(Mixer(black_box(7u32)).churn());
}
