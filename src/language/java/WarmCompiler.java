// A compiler that stays running, which saves starting a JVM and warming it up for each program.
//
// Standard input is a socket. A message is a count of parts, then each part's length and bytes. A request holds the
// number of options, the options, and each source's path and text. The reply holds each class file's path and bytes,
// or nothing if the sources do not compile. Each request gets a new compiler task, and no class is loaded or written.

import java.io.*;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.*;
import javax.tools.*;

public class WarmCompiler {
    public static void main(String[] arguments) throws Exception {
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        StandardJavaFileManager libraries = compiler.getStandardFileManager(null, null, StandardCharsets.UTF_8);
        DataInputStream in = new DataInputStream(new BufferedInputStream(new FileInputStream(FileDescriptor.in)));
        DataOutputStream out = new DataOutputStream(new BufferedOutputStream(new FileOutputStream(FileDescriptor.in)));
        while (true) {
            List<String> request = new ArrayList<>();
            for (int left = Integer.reverseBytes(in.readInt()); left > 0; left--) {
                request.add(new String(in.readNBytes(Integer.reverseBytes(in.readInt())), StandardCharsets.UTF_8));
            }
            List<byte[]> reply = compile(compiler, libraries, request);
            out.writeInt(Integer.reverseBytes(reply.size()));
            for (byte[] part : reply) {
                out.writeInt(Integer.reverseBytes(part.length));
                out.write(part);
            }
            out.flush();
        }
    }

    static List<byte[]> compile(JavaCompiler compiler, JavaFileManager libraries, List<String> request)
            throws Exception {
        int firstSource = 1 + Integer.parseInt(request.get(0));
        List<JavaFileObject> sources = new ArrayList<>();
        for (int at = firstSource; at < request.size(); at += 2) {
            String text = request.get(at + 1);
            sources.add(new SimpleJavaFileObject(uri(request.get(at)), JavaFileObject.Kind.SOURCE) {
                @Override
                public CharSequence getCharContent(boolean ignoresErrors) {
                    return text;
                }
            });
        }
        Map<String, ByteArrayOutputStream> classes = new TreeMap<>();
        JavaFileManager inMemory = new ForwardingJavaFileManager<JavaFileManager>(libraries) {
            @Override
            public JavaFileObject getJavaFileForOutput(
                    Location location, String name, JavaFileObject.Kind kind, FileObject source) {
                String path = name.replace('.', '/') + kind.extension;
                return new SimpleJavaFileObject(uri(path), kind) {
                    @Override
                    public OutputStream openOutputStream() {
                        classes.put(path, new ByteArrayOutputStream());
                        return classes.get(path);
                    }
                };
            }
        };
        List<byte[]> reply = new ArrayList<>();
        List<String> options = request.subList(1, firstSource);
        if (compiler.getTask(Writer.nullWriter(), inMemory, null, options, null, sources).call()) {
            for (Map.Entry<String, ByteArrayOutputStream> made : classes.entrySet()) {
                reply.add(made.getKey().getBytes(StandardCharsets.UTF_8));
                reply.add(made.getValue().toByteArray());
            }
        }
        return reply;
    }

    static URI uri(String path) {
        return new File("/", path).toURI();
    }
}
