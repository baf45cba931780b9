// Labels for `tests.bench.references`, from the Java compiler alone.
//
//     java [-cp DEPENDENCIES] tests/bench/LabelJava.java CORPORA/NAME-VERSION >> LABELS.jsonl
//
// The names are a seeded sample of the methods and types that have two or more references. Half of them share their
// last name with another. A method with overloads is left out, since `Class.method` names them all.

import com.sun.source.tree.*;
import com.sun.source.util.*;
import java.nio.file.*;
import java.util.*;
import java.util.regex.Pattern;
import javax.lang.model.element.*;
import javax.tools.*;

public class LabelJava extends TreePathScanner<Void, Void> {
    static final int NAMES = 60;

    record Place(String path, long line) {
        @Override
        public String toString() {
            return "[\"%s\", %d]".formatted(path, line);
        }
    }

    final Path project;
    final JavacTask task;
    final Trees trees;
    final Map<Element, Place> definitions = new LinkedHashMap<>();
    final Map<Element, Set<Place>> uses = new HashMap<>();
    CompilationUnitTree unit;
    String text;

    LabelJava(Path project, JavacTask task) {
        this.project = project;
        this.task = task;
        this.trees = Trees.instance(task);
    }

    public static void main(String[] arguments) throws Exception {
        var project = Path.of(arguments[0]).toAbsolutePath();
        var sources = Files.walk(project).filter(path -> path.toString().endsWith(".java")).sorted().toList();
        var compiler = ToolProvider.getSystemJavaCompiler();
        var files = compiler.getStandardFileManager(null, null, null).getJavaFileObjectsFromPaths(sources);
        var task = (JavacTask) compiler.getTask(null, null, null, List.of("-proc:none"), null, files);
        var units = task.parse();
        task.analyze();
        var labeller = new LabelJava(project, task);
        for (var unit : units) {
            labeller.unit = unit;
            labeller.text = unit.getSourceFile().getCharContent(true).toString();
            labeller.scan(unit, null);
        }
        labeller.printSample();
    }

    @Override
    public Void visitClass(ClassTree tree, Void nothing) {
        define(tree.getSimpleName(), Math.max(start(tree), end(tree.getModifiers())));
        return super.visitClass(tree, nothing);
    }

    @Override
    public Void visitMethod(MethodTree tree, Void nothing) {
        if (tree.getReturnType() != null) define(tree.getName(), end(tree.getReturnType()));
        return super.visitMethod(tree, nothing);
    }

    @Override
    public Void visitIdentifier(IdentifierTree tree, Void nothing) {
        use(tree.getName(), end(tree));
        return null;
    }

    @Override
    public Void visitMemberSelect(MemberSelectTree tree, Void nothing) {
        use(tree.getIdentifier(), end(tree));
        return super.visitMemberSelect(tree, nothing);
    }

    @Override
    public Void visitMemberReference(MemberReferenceTree tree, Void nothing) {
        use(tree.getName(), end(tree));
        return super.visitMemberReference(tree, nothing);
    }

    // A static import names every member of that name, so the compiler resolves it to none.
    @Override
    public Void visitImport(ImportTree tree, Void nothing) {
        if (tree.isStatic() && tree.getQualifiedIdentifier() instanceof MemberSelectTree name) {
            var owner = task.getElements().getTypeElement(name.getExpression().toString());
            for (var member : task.getElements().getAllMembers(owner)) {
                if (member.getSimpleName().equals(name.getIdentifier())) usesOf(member).add(place(end(name)));
            }
        }
        return super.visitImport(tree, nothing);
    }

    Set<Place> usesOf(Element element) {
        return uses.computeIfAbsent(element, key -> new LinkedHashSet<>());
    }

    void define(Name name, int from) {
        var word = Pattern.compile("\\b" + Pattern.quote(name.toString()) + "\\b").matcher(text);
        if (!name.isEmpty() && from >= 0 && word.find(from)) {
            definitions.put(trees.getElement(getCurrentPath()), place(word.start()));
        }
    }

    // The compiler adds nodes of its own, whose names are not in the text.
    void use(Name name, int end) {
        if (text.startsWith(name.toString(), end - name.length())) {
            usesOf(trees.getElement(getCurrentPath())).add(place(end - 1));
        }
    }

    void printSample() {
        var sample = new ArrayList<>(definitions.keySet());
        Collections.shuffle(sample, new Random(1));
        var wanted = new HashMap<>(Map.of(true, NAMES / 2, false, NAMES / 2));
        var folder = project.getFileName().toString();
        int dash = folder.lastIndexOf('-');
        for (var one : sample) {
            var namesakes = sample.stream().filter(own -> own != one && own.getSimpleName().equals(one.getSimpleName()));
            var others = namesakes.toList();
            boolean ambiguous = !others.isEmpty();
            boolean isOverloaded = others.stream().anyMatch(own -> nameOf(own).equals(nameOf(one)));
            var references = uses.getOrDefault(one, Set.of());
            if (isOverloaded || references.size() < 2 || wanted.merge(ambiguous, -1, Integer::sum) < 0) continue;
            System.out.printf(
                "{\"package\": \"%s\", \"version\": \"%s\", \"root\": \"\", \"name\": \"%s\", \"path\": \"%s\", "
                    + "\"line\": %d, \"ambiguous\": %b, \"references\": %s, \"indirect\": %s}%n",
                folder.substring(0, dash), folder.substring(dash + 1), nameOf(one), definitions.get(one).path,
                definitions.get(one).line, ambiguous, references, indirect(one));
        }
    }

    // The uses of the methods that a method overrides or is overridden by.
    List<Place> indirect(Element one) {
        var related = uses.keySet().stream().filter(own -> overrides(own, one) || overrides(one, own));
        return related.flatMap(own -> uses.get(own).stream()).toList();
    }

    boolean overrides(Element one, Element other) {
        return one instanceof ExecutableElement method && other instanceof ExecutableElement base
            && task.getElements().overrides(method, base, (TypeElement) one.getEnclosingElement());
    }

    static String nameOf(Element one) {
        return (one.getEnclosingElement() instanceof TypeElement owner ? owner.getSimpleName() + "." : "")
            + one.getSimpleName();
    }

    Place place(int offset) {
        var path = project.relativize(Path.of(unit.getSourceFile().toUri()));
        return new Place(path.toString(), unit.getLineMap().getLineNumber(offset));
    }

    int start(Tree tree) {
        return (int) trees.getSourcePositions().getStartPosition(unit, tree);
    }

    int end(Tree tree) {
        return (int) trees.getSourcePositions().getEndPosition(unit, tree);
    }
}
