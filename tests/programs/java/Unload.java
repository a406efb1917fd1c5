// Loads, runs and unloads one class after another, so that they share memory for their methods and
// their code. Each runs on a thread that has its name.
import java.nio.charset.StandardCharsets;

public class Unload extends ClassLoader {
    Runnable load(String name) throws Exception {
        byte[] template = Unload.class.getResourceAsStream("Plugin00.class").readAllBytes();
        String text = new String(template, StandardCharsets.ISO_8859_1).replace("Plugin00", name);
        byte[] bytes = text.getBytes(StandardCharsets.ISO_8859_1);
        var constructor = defineClass(name, bytes, 0, bytes.length).getDeclaredConstructor();
        constructor.setAccessible(true);
        return (Runnable) constructor.newInstance();
    }

    static void runOne(String name) throws Exception {
        Thread thread = new Thread(new Unload().load(name), name);
        thread.start();
        thread.join();
    }

    public static void main(String[] args) throws Exception {
        for (int i = 10; i < 18; i++) {
            runOne("Plugin" + i);
            System.gc();
            System.gc();
        }
    }
}

class Plugin00 implements Runnable {
    static volatile long sink;

    static long spin(long x) {
        for (int i = 0; i < 5000; i++) x = x * 6364136223846793005L + 1 ^ x >>> 7;
        return x;
    }

    public void run() {
        for (int i = 0; i < 15000; i++) sink += spin(i);
    }
}
