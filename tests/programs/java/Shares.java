// Spends known shares of a thread's time in Java, in C and in Java called from C, and prints them.
// Usage: java Shares SECONDS LIBRARY
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

public class Shares {
    static final ThreadMXBean clock = ManagementFactory.getThreadMXBean();
    static volatile long sink;
    static volatile Object garbage;

    static native long inC(long turns);

    static native long throughC(long turns);

    static long heavy(long x) {
        for (int i = 0; i < 60000; i++) x = x * 6364136223846793005L + 1 ^ x >>> 7; // heavy's line
        return x;
    }

    static long light(long x) {
        for (int i = 0; i < 20000; i++) x = x * 6364136223846793005L + 1 ^ x >>> 9;
        return x;
    }

    static long small(long x) {
        return heavy(x) + 1;
    }

    static long calledBack(long x) {
        return light(x) + 1;
    }

    static long descend(int depth) {
        return depth == 0 ? light(sink) : descend(depth - 1) + 1;
    }

    static long allocate() {
        for (int i = 0; i < 200; i++) garbage = new long[500];
        return 0;
    }

    static long part(int which) {
        switch (which) {
            case 0: return small(sink);
            case 1: return inC(30000);
            case 2: return throughC(sink);
            case 3: return descend(40);
            default: return allocate();
        }
    }

    static void work(long seconds100) {
        String[] names = {"small", "inC", "throughC", "descend", "allocate"};
        long[] spent = new long[names.length];
        long start = clock.getCurrentThreadCpuTime(), now = start;
        while (now - start < seconds100 * 10_000_000) {
            for (int which = 0; which < names.length; which++) {
                for (int i = 0; i < 150; i++) sink += part(which);
                long before = now;
                now = clock.getCurrentThreadCpuTime();
                spent[which] += now - before;
            }
        }
        for (int which = 0; which < names.length; which++)
            System.out.println(names[which] + " " + 100.0 * spent[which] / (now - start));
    }

    public static void main(String[] args) throws Exception {
        System.load(args[1]);
        System.err.println("started");
        Thread worker = new Thread(() -> work((long) (100 * Double.parseDouble(args[0]))), "worker");
        worker.start();
        worker.join();
    }
}
