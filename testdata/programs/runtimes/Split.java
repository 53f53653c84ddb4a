/** Spends three parts of its time in heavy and one in light, after it has printed its process id. */
public class Split {
    static long heavy(long x) {
        for (int i = 0; i < 300_000; i++) x = x * 31 + i ^ x >>> 7;
        return x;
    }

    static long light(long x) {
        for (int i = 0; i < 100_000; i++) x = x * 31 + i ^ x >>> 7;
        return x;
    }

    public static void main(String[] words) {
        System.out.println(ProcessHandle.current().pid());
        System.out.println(System.getProperty("greeting"));
        long x = 1;
        for (long round = Long.parseLong(words[0]); round > 0; round--) x = light(heavy(x));
        System.exit(x == 0 ? 1 : 0);
    }
}
