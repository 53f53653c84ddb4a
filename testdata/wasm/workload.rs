//! Writes a web server's log, parses it into maps, and sorts and prints a summary.

use std::collections::{BTreeSet, HashMap};

#[derive(Default)]
struct Page {
    hits: u64,
    bytes: u64,
    seconds: f64,
    clients: BTreeSet<String>,
}

struct Random(u32);

impl Random {
    fn draw(&mut self, limit: u32) -> u32 {
        self.0 = self.0.wrapping_mul(1664525).wrapping_add(1013904223);
        (self.0 >> 8) % limit
    }
}

fn make_line(random: &mut Random) -> String {
    let area = ["users", "orders", "images", "search", "api/v2/items"][random.draw(5) as usize];
    let [a, b, id, bytes, whole, part] = [256, 256, 1500, 90000, 3, 1000].map(|n| random.draw(n));
    format!("10.0.{a}.{b} GET /{area}/{id} {bytes} {whole}.{part:03}")
}

fn count_line(pages: &mut HashMap<String, Page>, line: &str) {
    let fields: Vec<&str> = line.split(' ').collect();
    let page = pages.entry(fields[2].to_owned()).or_default();
    page.hits += 1;
    page.bytes += fields[3].parse::<u64>().unwrap();
    page.seconds += fields[4].parse::<f64>().unwrap();
    page.clients.insert(fields[0].to_owned());
}

fn main() {
    let mut random = Random(1);
    for _ in 0..std::env::args().nth(1).map_or(1, |n| n.parse().unwrap()) {
        let mut pages = HashMap::new();
        for _ in 0..20000 {
            count_line(&mut pages, &make_line(&mut random));
        }
        let mut ranked: Vec<_> = pages.iter().collect();
        ranked.sort_by(|a, b| b.1.hits.cmp(&a.1.hits).then(a.0.cmp(b.0)));
        let (path, page) = ranked[0];
        println!("{path} {} {} {:.3} {}", page.hits, page.bytes, page.seconds, page.clients.len());
    }
}
