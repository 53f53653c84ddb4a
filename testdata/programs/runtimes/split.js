// Spends three parts of its CPU time in `heavy` and one in `light`, and prints its options.
function heavy(x) {
  for (let i = 0; i < 3e5; i++) x = (Math.imul(x, 31) + i) ^ (x >>> 7);
  return x;
}

function light(x) {
  for (let i = 0; i < 1e5; i++) x = (Math.imul(x, 31) + i) ^ (x >>> 7);
  return x;
}

function drive(seconds) {
  let x = 1;
  while (process.cpuUsage().user < seconds * 1e6) x = light(heavy(x));
  return x;
}

console.log(process.pid, process.env.NODE_OPTIONS);
drive(Number(process.argv[2]));
