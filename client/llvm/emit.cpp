#include "client/llvm/emit.h"

#include <llvm/CodeGen/MachineFunction.h>
#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Object/ELFObjectFile.h>
#include <llvm/TargetParser/Host.h>

using namespace llvm;

namespace probed
{
namespace
{

class SourceRecorder : public MachineFunctionPass
{
  public:
    explicit SourceRecorder(std::vector<Emitted> &out) : MachineFunctionPass(id), functions(out)
    {
    }

  protected:
    bool runOnMachineFunction(MachineFunction &code) override
    {
        Emitted &emitted = functions.emplace_back();

        emitted.function = &code.getFunction();
        for (const MachineBasicBlock &block : code)
            emitted.sources.push_back(block.getBasicBlock());
        return false;
    }

  private:
    static inline char id;
    std::vector<Emitted> &functions;
};

/* A target's pipeline frees each function as soon as it is written, so the recorder goes first. */
class RecordingManager : public legacy::PassManager
{
  public:
    std::vector<Emitted> functions;

    void add(Pass *pass) override
    {
        if (pass->getPassName() == "Free MachineFunction")
            PassManager::add(new SourceRecorder(functions));
        PassManager::add(pass);
    }
};

bool read_blocks(const object::ELFObjectFileBase &object, std::vector<Emitted> &functions)
{
    auto maps = expectedToOptional(object.readBBAddrMap());
    StringRef text;

    for (const object::SectionRef &section : object.sections())
        if (section.isText() && section.getSize() > 0)
            text = expectedToOptional(section.getContents()).value_or("");
    if (!maps || maps->size() != functions.size())
        return false;
    for (auto [map, emitted] : zip(*maps, functions)) {
        for (const auto &entry : map.getBBEntries()) {
            block_price &block = emitted.blocks.emplace_back();

            block.start = entry.Offset;
            block.size = entry.Size;
        }

        size_t size =
            emitted.blocks.empty() ? 0 : emitted.blocks.back().start + emitted.blocks.back().size;
        StringRef code = text.substr(map.getFunctionAddress(), size);
        if (emitted.blocks.size() != emitted.sources.size() || code.size() != size)
            return false;
        emitted.bytes.assign(code.begin(), code.end());
    }
    return true;
}

} // namespace

std::unique_ptr<TargetMachine> create_machine(const Module &module)
{
    Triple triple(module.getTargetTriple());
    TargetOptions options;
    std::string error;

    /* Only ELF has a map of its blocks. */
    if (!triple.isOSBinFormatELF())
        triple = Triple(triple.getArchName(), "unknown", "linux", "gnu");
    options.BBAddrMap = true;

    const Target *target = TargetRegistry::lookupTarget("", triple, error);
#if LLVM_VERSION_MAJOR >= 21
    const Triple &name = triple;
#else
    const std::string &name = triple.str();
#endif
    return std::unique_ptr<TargetMachine>(
        target ? target->createTargetMachine(name, sys::getHostCPUName(), "", options, Reloc::PIC_,
                                             std::nullopt, CodeGenOptLevel::Aggressive)
               : nullptr);
}

std::vector<Emitted> emit(Module &module, TargetMachine &machine)
{
    SmallString<0> bytes;
    raw_svector_ostream stream(bytes);
    RecordingManager passes;

    if (machine.addPassesToEmitFile(passes, stream, nullptr, CodeGenFileType::ObjectFile))
        return {};
    passes.run(module);

    auto object = expectedToOptional(object::ObjectFile::createELFObjectFile({bytes, "trial"}));
    if (!object || !read_blocks(cast<object::ELFObjectFileBase>(**object), passes.functions))
        return {};
    return std::move(passes.functions);
}

} // namespace probed
