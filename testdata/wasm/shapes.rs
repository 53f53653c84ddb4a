//! An allocation of a known shape. The tests find each line by the mark at its end.

#[inline(never)]
fn reserve() -> Vec<i32> {
    Vec::<i32>::with_capacity(30) // @reserve
}

#[inline(never)]
fn prepare() -> usize {
    reserve().capacity() // @prepare
}

fn main() {
    let capacity = prepare(); // @main
    std::process::exit((capacity != 30) as i32);
}
