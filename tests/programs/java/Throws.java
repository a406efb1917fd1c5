/** Spends a second throwing through 13 frames, under a lambda and a name beyond U+FFFF. */
public class Throws {
    static final RuntimeException THROWN = new RuntimeException(null, null, false, false) {};
    static long caught;

    static int descend(int depth) {
        if (depth == 0) throw THROWN;
        return descend(depth - 1) + 1;
    }

    static void catch\uD835\uDC00() {
        for (long end = System.nanoTime() + 1_000_000_000L; System.nanoTime() < end;)
            try {
                descend(12);
            } catch (RuntimeException e) {
                caught++;
            }
    }

    public static void main(String[] arguments) throws InterruptedException {
        Thread worker = new Thread(() -> catch\uD835\uDC00(), "worker");
        worker.start();
        worker.join();
    }
}
